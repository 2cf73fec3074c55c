import { ErrorCode, McpError, methodNotFound } from "../../protocol/errors.js";
import { idText, isRequestId, type RequestId, type RequestMessage } from "../../protocol/messages.js";
import type { Result } from "../../protocol/types.js";
import type { Flight, Question } from "./flight.js";
import { tooManyQuestions } from "./parking.js";
import type { Peer } from "./peer.js";
import type { SessionContext } from "./session.js";
import { ofOneCaller, type Turns } from "./turns.js";

const CAPABILITY_OF = new Map<string, "elicitation" | "sampling" | "roots">([
  ["elicitation/create", "elicitation"],
  ["sampling/createMessage", "sampling"],
  ["roots/list", "roots"],
]);

/** The requests of one legacy server that are not answered yet, and the way of each to its call. */
export class Questions {
  /** Set once the server has asked for roots that need no caller. */
  rootsAnswered: Promise<void> | undefined;
  readonly #open = new Map<string, Question>();
  readonly #peer: Peer;
  readonly #turns: Turns<Flight>;
  readonly #context: SessionContext;
  /** Servers ask for roots as they start, before any call. That question waits for a caller who has some. */
  #earlyRoots: Question | undefined;

  constructor(peer: Peer, turns: Turns<Flight>, context: SessionContext) {
    this.#peer = peer;
    this.#turns = turns;
    this.#context = context;
  }

  receive({ id, method, params }: RequestMessage, origin: Flight | undefined): void {
    const { offer, limits } = this.#context;
    const key = idText(id);
    const question: Question = {
      request: { method, params },
      reply: (outcome) => {
        if (this.#open.get(key) !== question) return;
        this.#open.delete(key);
        void this.#reply(id, outcome)?.then((error) => error && question.flight?.loseAnswer(error));
      },
    };
    this.#open.set(key, question);
    const capability = CAPABILITY_OF.get(method);
    if (!capability || !offer.capabilities[capability]) question.reply(methodNotFound(method));
    else if (this.#open.size > limits.maxParkedCalls) question.reply(tooManyQuestions(limits.maxParkedCalls));
    else if (capability === "roots" && offer.listRoots) this.rootsAnswered = this.#answerRoots(question);
    else if (origin) {
      this.#turns.trust(origin);
      origin.ask(question);
    } else {
      const parked = this.#loneParkedCall();
      if (parked) parked.ask(question);
      else this.#attribute(key, question);
    }
  }

  /** The server has cancelled one of its requests. */
  withdraw(id: unknown): void {
    const key = isRequestId(id) ? idText(id) : "";
    const question = this.#open.get(key);
    this.#open.delete(key);
    if (question === this.#earlyRoots) this.#earlyRoots = undefined;
    question?.flight?.withdraw(question);
  }

  get wantsRoots(): boolean {
    return this.#earlyRoots !== undefined;
  }

  askForRoots(flight: Flight): void {
    if (this.#earlyRoots) flight.ask(this.#earlyRoots);
    this.#earlyRoots = undefined;
  }

  #reply(id: RequestId, outcome: Result | McpError): Promise<unknown> | undefined {
    try {
      return this.#peer.answer(id, outcome);
    } catch {
      return this.#peer.answer(id, new McpError(ErrorCode.InternalError, "The answer could not be written as JSON"));
    }
  }

  /** With no tool running, a question can only be one more from a parked call. */
  #loneParkedCall(): Flight | undefined {
    for (const { tool } of this.#turns.running) if (tool !== undefined) return undefined;
    const parked = new Set([...this.#open.values()].flatMap(({ flight }) => flight ?? []));
    return ofOneCaller(parked) ? [...parked].at(-1) : undefined;
  }

  #attribute(key: string, question: Question): void {
    const { method } = question.request;
    this.#turns.attribute((owner) => {
      if (this.#open.get(key) !== question) return;
      if (!(owner instanceof McpError)) owner.ask(question);
      else if (method === "roots/list" && owner.code === ErrorCode.Cancelled) {
        this.#earlyRoots?.reply(owner);
        this.#earlyRoots = question;
      } else {
        this.#context.logger.warn({ method }, `A question was refused. ${owner.message}`);
        question.reply(owner);
      }
    });
  }

  async #answerRoots(question: Question): Promise<void> {
    try {
      question.reply({ roots: await this.#context.offer.listRoots?.() });
    } catch (err) {
      this.#context.logger.warn({ err }, "The roots could not be listed");
      question.reply(new McpError(ErrorCode.InternalError, "The roots could not be listed"));
    }
  }
}
