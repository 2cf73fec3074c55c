import { cancellationOf, capabilitiesOf, ownCall } from "../../protocol/call.js";
import { methodNotFound } from "../../protocol/errors.js";
import { ASKING_METHODS } from "../../protocol/input.js";
import { LISTS, RESOURCE_UPDATED } from "../../protocol/listen.js";
import { CANCELLED } from "../../protocol/messages.js";
import { LEGACY_ONLY_METHODS } from "../../protocol/modern-request.js";
import type { Call } from "../../protocol/service.js";
import { type DiscoverResult, LOG_LEVELS, type Notification, type Result } from "../../protocol/types.js";
import { unlessAborted } from "../../state/delay.js";
import { Flight, type FlightContext } from "./flight.js";
import { acceptVersion } from "./handshake.js";
import { invitesQuestions } from "./offer.js";
import type { Peer, Receiver } from "./peer.js";
import { Questions } from "./questions.js";
import type { Session, SessionContext } from "./session.js";
import { checkVisits, discoverResult, logRank, modernFailure } from "./translate.js";
import { readerOfLog, Turns } from "./turns.js";
import { atMost, BRIEF_MS } from "./waiting.js";

/** Nothing tells us when a server has checked the roots that it was given. */
const ROOTS_GRACE_MS = 100;
const CHANGES = new Set<string>([RESOURCE_UPDATED, ...LISTS.map(({ method }) => method)]);

/** Completes the handshake that `initialized` answered. */
export async function openLegacySession(peer: Peer, initialized: Result, context: SessionContext): Promise<Session> {
  const session = new LegacySession(peer, discoverResult(initialized), context);
  const { offer } = context;
  acceptVersion(peer, initialized);
  // Some servers ask outside any call's stream, and do so as soon as they hear that we are ready.
  if (invitesQuestions(offer) || offer.listRoots) await peer.channel.listen?.();
  await peer.notify({ method: "notifications/initialized" });
  return session;
}

class LegacySession implements Session {
  readonly peer: Peer;
  readonly #discovered: DiscoverResult;
  readonly #context: SessionContext;
  readonly #flights: FlightContext;
  readonly #questions: Questions;
  /** The server has one log level for all callers: the lowest that any has asked for. Each call filters for itself. */
  #logRank: number = LOG_LEVELS.length;
  #settingLevel: Promise<void> | undefined;
  #hasSettledRoots = false;
  #settlingRoots: Promise<void> | undefined;
  #unsubscribing: Promise<unknown> | undefined;

  constructor(peer: Peer, discovered: DiscoverResult, context: SessionContext) {
    const turns = new Turns<Flight>(context.habits);
    const mayAsk = invitesQuestions(context.offer);
    this.peer = peer;
    this.#discovered = discovered;
    this.#context = context;
    this.#flights = { peer, turns, parking: context.parking, takesTurns: () => mayAsk && !peer.channel.namesEveryCall };
    this.#questions = new Questions(peer, turns, context);
    peer.listener = {
      onRequest: (request, origin) => this.#questions.receive(request, asFlight(origin)),
      onNotification: (message, origin) => this.#receive(message, asFlight(origin)),
    };
  }

  get capabilities() {
    return this.#discovered.capabilities;
  }

  handle(call: Call): Promise<Result> {
    const { method, params } = call;
    if (method === "server/discover") return Promise.resolve(this.#discovered);
    if (LEGACY_ONLY_METHODS.has(method)) throw methodNotFound(method);
    // Not in the handshake: a legacy host cannot be asked for its roots until it has our answer to `initialize`.
    if (this.#context.offer.listRoots && !this.#hasSettledRoots) {
      this.#settlingRoots ??= this.#settleRoots().finally(() => (this.#hasSettledRoots = true));
      return unlessAborted(cancellationOf(call), this.#settlingRoots).then(() => this.handle(call));
    }
    const isRetry = params.requestState !== undefined && ASKING_METHODS.has(method);
    if (params.inputResponses !== undefined) checkVisits(params.inputResponses);
    const rank = logRank(call);
    if (rank < this.#logRank) this.#lowerLogLevel(rank);
    const serve = () => (isRetry ? this.#context.parking.resume(call) : this.#launch(call));
    if (!this.#settingLevel || rank === LOG_LEVELS.length) return serve();
    return unlessAborted(cancellationOf(call), this.#settingLevel).then(serve);
  }

  async watch({ method, params }: Notification): Promise<void> {
    await this.peer.channel.listen?.();
    if (method !== RESOURCE_UPDATED) return;
    // Over HTTP, an earlier unsubscription from the same URI could overtake this.
    await this.#unsubscribing;
    const subscription = this.peer.request("resources/subscribe", params);
    await subscription.catch((error) => modernFailure(error, ownCall("resources/subscribe")));
  }

  unwatch({ method, params }: Notification): void {
    if (method !== RESOURCE_UPDATED) return;
    const done = this.peer.tryRequest("resources/unsubscribe", params, BRIEF_MS);
    this.#unsubscribing = Promise.all([this.#unsubscribing, done]).then(() => undefined);
  }

  notify(message: Notification): void {
    const followsRoots = this.#context.offer.capabilities.roots?.listChanged;
    if (message.method !== "notifications/roots/list_changed" || followsRoots) void this.peer.notify(message);
  }

  /** A file server asks for roots as it starts, and refuses every path until it has taken them in. */
  async #settleRoots(): Promise<void> {
    await this.peer.tryRequest("ping", {}, BRIEF_MS);
    if (!this.#questions.rootsAnswered) return;
    await atMost(BRIEF_MS, this.#questions.rootsAnswered);
    await this.peer.tryRequest("ping", {}, BRIEF_MS);
    await new Promise((resolve) => setTimeout(resolve, ROOTS_GRACE_MS));
  }

  #launch(call: Call): Promise<Result> {
    const flight = new Flight(this.#flights, call);
    if (this.#questions.wantsRoots && flight.tool && capabilitiesOf(call).roots) this.#questions.askForRoots(flight);
    return flight.serve(call);
  }

  #lowerLogLevel(rank: number): void {
    this.#logRank = rank;
    if (!this.capabilities.logging) return;
    const setLevel = async (earlier: unknown) => {
      await Promise.all([earlier, this.peer.channel.listen?.()]);
      await this.peer.tryRequest("logging/setLevel", { level: LOG_LEVELS[rank] }, BRIEF_MS);
      if (rank === this.#logRank) this.#settingLevel = undefined;
    };
    this.#settingLevel = setLevel(this.#settingLevel);
  }

  #receive(message: Notification, origin: Flight | undefined): Promise<void> | void {
    const { method } = message;
    if (CHANGES.has(method)) return this.#context.onChange(message);
    if (method === CANCELLED) return this.#questions.withdraw(message.params?.requestId);
    // A modern caller learns how a visit to a page went by calling again.
    if (method === "notifications/elicitation/complete") return;
    if (origin) return origin.notify(message, true);
    if (!this.#context.offer.mixesPrincipals) void readerOfLog(this.#flights.turns.running)?.notify(message);
  }
}

function asFlight(origin: Receiver | undefined): Flight | undefined {
  return origin instanceof Flight ? origin : undefined;
}
