import { cancellationOf } from "../../protocol/call.js";
import { Cancellation } from "../../protocol/cancellation.js";
import { messageOf, unavailable } from "../../protocol/errors.js";
import { honouredFilter, LISTEN, topicOf, topicsOf } from "../../protocol/listen.js";
import type { Call } from "../../protocol/service.js";
import type { Awaitable, Notification, Result } from "../../protocol/types.js";
import { createHealthCheck } from "../../remote/health.js";
import { delay, unlessAborted } from "../../state/delay.js";
import { Listeners } from "../../state/listeners.js";
import type { Offer } from "./offer.js";
import type { Peer } from "./peer.js";
import type { Connector, Session, SessionContext, Surroundings } from "./session.js";
import { atMost, BRIEF_MS, backOffMs, type Timer } from "./waiting.js";

/** A session that lasts this long wipes out the failures before it. */
const STABLE_MS = 10_000;
/** A call waits this long for a restart that is due. It is refused when the restart is further off. */
const RESTART_PATIENCE_MS = 2000;

/** One child or upstream session through all its lives. Listeners stay while it is replaced. */
export class Supervisor {
  lastUsedAt = Date.now();
  readonly #connector: Connector;
  readonly #context: SessionContext;
  readonly #listeners = new Listeners((change) => this.#openFeed(change));
  /** A feed may be opened again before its last use has been stopped, hence the count. */
  readonly #feeds = new Map<string, { change: Notification; uses: number }>();
  /** The present session's peer, and earlier ones that have yet to close. */
  readonly #peers = new Set<Peer>();
  readonly #lifetime = new Cancellation();
  readonly #checkHealth = createHealthCheck((call) => this.#run(call, ping));
  #session: Session | undefined;
  #connecting: Promise<Session> | undefined;
  #failure: { reason: string; count: number; retryAt: number } | undefined;
  #restart: Timer | undefined;
  #calls = 0;

  constructor(connector: Connector, surroundings: Surroundings, offer: Offer) {
    this.#connector = connector;
    const onChange = (change: Notification) => this.#listeners.deliver(change, undefined, topicsOf(change));
    this.#context = { ...surroundings, offer, onChange };
  }

  /** A parked call is a pending request, so it keeps its child too. */
  get isBusy(): boolean {
    return this.#calls > 0 || (this.#session?.peer.isBusy ?? false);
  }

  handle(call: Call): Promise<Result> {
    return this.#run(call, this.#serve);
  }

  notify(message: Notification): void {
    this.#session?.notify(message);
  }

  /** We know how a child is doing. A server elsewhere has to be asked. */
  healthy(): Awaitable<boolean> {
    return this.#connector.isSupervised ? this.#session !== undefined || !this.#failure : this.#checkHealth();
  }

  async close(): Promise<void> {
    this.#lifetime.abort(unavailable(`The connection to ${this.#connector.name} was closed`));
    clearTimeout(this.#restart);
    this.#session = undefined;
    this.#listeners.endAll();
    await this.#connecting?.catch(() => {});
    await Promise.all([...this.#peers].map((peer) => peer.close()));
  }

  async #run(call: Call, serve: (session: Session, call: Call) => Promise<Result>): Promise<Result> {
    this.#calls++;
    try {
      const session = this.#session ?? (await this.#ready(cancellationOf(call)));
      try {
        return await serve(session, call);
      } catch (error) {
        // The session was gone before the call could run, so it is safe to send once more.
        if (error !== session.peer.fault) throw error;
        return await serve(await this.#ready(cancellationOf(call)), call);
      }
    } finally {
      this.#calls--;
      if (serve === this.#serve) this.lastUsedAt = Date.now();
    }
  }

  readonly #serve = (session: Session, call: Call): Promise<Result> => {
    if (call.method !== LISTEN || session.servesListen?.(call)) return session.handle(call);
    return this.#listeners.listen(call, honouredFilter(call.params, session.capabilities));
  };

  async #ready(cancellation: Cancellation): Promise<Session> {
    const failure = this.#failure;
    if (failure && this.#connector.isSupervised && !this.#session && !this.#connecting) {
      const dueInMs = failure.retryAt - Date.now();
      if (dueInMs > RESTART_PATIENCE_MS) throw unavailable(failure.reason, dueInMs);
      await delay(dueInMs, cancellation);
      if (!this.#session && this.#failure && this.#failure !== failure) throw unavailable(this.#failure.reason);
    }
    return this.#session ?? unlessAborted(cancellation, this.#connect());
  }

  /** However many wait for it, there is one attempt at a time. */
  #connect(): Promise<Session> {
    clearTimeout(this.#restart);
    this.#connecting ??= this.#attempt().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async #attempt(): Promise<Session> {
    const { startTimeoutMs } = this.#context.limits;
    const attempt = new Cancellation();
    const abort = (reason: unknown) => attempt.abort(reason);
    const tooSlow = `No answer from ${this.#connector.name} within ${startTimeoutMs} ms (option startTimeoutMs)`;
    const timer = setTimeout(() => abort(unavailable(tooSlow)), startTimeoutMs);
    this.#lifetime.onAbort(abort);
    try {
      const session = await this.#connector.connect(this.#context, attempt);
      await this.#adopt(session);
      return session;
    } catch (error) {
      this.#fail(messageOf(error));
      throw error;
    } finally {
      clearTimeout(timer);
      this.#lifetime.offAbort(abort);
    }
  }

  async #adopt(session: Session): Promise<void> {
    const { peer } = session;
    const startedAt = Date.now();
    this.#peers.add(peer);
    peer.onClosed = () => this.#peers.delete(peer);
    peer.onGap = () => this.#listeners.refreshAll();
    const restored = [...this.#feeds.values()].map(({ change }) => session.watch(change));
    if (restored.length > 0) await atMost(2 * BRIEF_MS, Promise.allSettled(restored));
    if (this.#lifetime.aborted) throw this.#lifetime.reason;
    if (peer.fault) throw peer.fault;
    peer.onFault = () => {
      this.#session = undefined;
      if (Date.now() - startedAt >= STABLE_MS) this.#failure = undefined;
      this.#fail(messageOf(peer.fault));
    };
    this.#session = session;
    this.#listeners.refreshAll();
  }

  #fail(reason: string): void {
    if (this.#lifetime.aborted) return;
    const count = this.#failure?.count ?? 0;
    const retryInMs = backOffMs(count);
    const isAwaited = this.#feeds.size > 0;
    this.#failure = { reason, count: count + 1, retryAt: Date.now() + retryInMs };
    if (!this.#connector.isSupervised && !isAwaited) return;
    this.#context.logger[this.#connector.isSupervised ? "warn" : "debug"]({ retryInMs }, reason);
    this.#restart = setTimeout(() => this.#connect().catch(() => {}), retryInMs);
    if (!isAwaited) this.#restart.unref?.();
  }

  async #openFeed(change: Notification): Promise<() => void> {
    const topic = topicOf(change);
    const feed = this.#feeds.get(topic) ?? { change, uses: 0 };
    this.#feeds.set(topic, feed);
    feed.uses++;
    const stop = () => {
      if (--feed.uses > 0) return;
      this.#feeds.delete(topic);
      this.#session?.unwatch(change);
    };
    let session: Session | undefined;
    try {
      session = await this.#ready(this.#lifetime);
      await session.watch(change);
    } catch (error) {
      // The session's successor restores every feed, this one included.
      if (session?.peer.fault) return stop;
      stop();
      throw error;
    }
    return stop;
  }
}

function ping({ peer }: Session, call: Call): Promise<Result> {
  return peer.request("ping", {}, cancellationOf(call));
}
