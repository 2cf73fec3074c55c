// Whose question is it? On a shared stream a legacy question does not name its call. So the calls that might ask
// take turns, and a question is given to a call only when no other caller could be meant.
import { ErrorCode, McpError } from "../../protocol/errors.js";
import type { Call } from "../../protocol/service.js";
import { idleTimer, type Timer } from "./waiting.js";

/** The turn of a tool that is not known yet, and of a cancelled call. */
export const TURN_MS = 2000;
/** How long a question waits for calls to end until one is left. */
const DOUBT_MS = 10_000;
const MAX_HABITS = 10_000;

/** A call, as far as turns go. */
export interface Runner {
  /** The key of its tool or prompt. Calls of other methods have none, and cannot carry a question. */
  readonly tool: string | undefined;
  readonly call: Call;
  readonly isCancelled: boolean;
  start(): void;
}

/** What tools have been seen to do. One that is not listed has never been seen to finish. */
export class Habits {
  readonly #known = new Map<string, "quiet" | "asks">();

  of({ tool }: Runner): "quiet" | "asks" | undefined {
    return tool === undefined ? "quiet" : this.#known.get(tool);
  }

  /** Returns whether this was news. Having asked once outweighs any number of quiet calls. */
  learn(runner: Runner, habit: "quiet" | "asks"): boolean {
    const known = this.of(runner);
    if (runner.tool === undefined || known === habit || known === "asks") return false;
    if (this.#known.size >= MAX_HABITS) this.#known.delete(this.#known.keys().next().value as string);
    this.#known.set(runner.tool, habit);
    return true;
  }
}

interface Doubt<T> {
  /** Only calls that were running when the question came can have asked it. */
  readonly candidates: Set<T>;
  readonly timer: Timer;
  settle(owner: T | McpError): void;
}

export class Turns<T extends Runner> {
  /** Oldest first. A cancelled call stays for one more turn, since the server may not have heard yet. */
  readonly #running = new Set<T>();
  /** The running calls that had to take a turn. */
  readonly #suspects = new Set<T>();
  /** Each with the function that lets it start. */
  readonly #waiting = new Map<T, () => void>();
  readonly #doubts = new Set<Doubt<T>>();
  readonly #habits: Habits;
  /** The suspect that started last. No other starts until it leaves or its time is up. */
  #gate: { runner: T; timer: Timer } | undefined;

  constructor(habits: Habits) {
    this.#habits = habits;
  }

  get running(): ReadonlySet<T> {
    return this.#running;
  }

  /** Starts the call now, or when its turn comes. */
  enter(runner: T, takesTurns: boolean): void {
    if (!takesTurns || this.#habits.of(runner) === "quiet") this.#run(runner);
    else if (this.#mayStart(runner)) this.#takeTurn(runner);
    // By a promise, so that it starts in its own async context, and not from inside a loop over the waiting.
    else void new Promise<void>((release) => this.#waiting.set(runner, release)).then(() => runner.start());
  }

  /** The call turns out to be running, though it was given no turn. */
  resume(runner: T): void {
    this.#waiting.delete(runner);
    this.#running.add(runner);
    this.#suspects.add(runner);
  }

  /** The call has parked, or is over. */
  leave(runner: T): void {
    this.#running.delete(runner);
    this.#waiting.delete(runner);
    if (!this.#suspects.delete(runner)) return;
    if (this.#gate?.runner === runner) this.#openGate();
    else this.#next();
  }

  /** The server has answered the call, so it is not waiting for an answer itself. */
  finish(runner: T): void {
    for (const doubt of this.#doubts) if (doubt.candidates.delete(runner)) this.#judge(doubt);
    this.leave(runner);
  }

  cancel(runner: T): void {
    if (!this.#running.has(runner)) this.leave(runner);
    else {
      if (this.#suspects.has(runner) && (!this.#gate || this.#gate.runner === runner)) this.#closeGate(runner);
      idleTimer(() => this.leave(runner), TURN_MS);
    }
    for (const doubt of this.#doubts) this.#judge(doubt);
  }

  /** The call's tool puts no questions on the shared stream, so its other calls need wait no longer. */
  trust(runner: T): void {
    if (!this.#habits.learn(runner, "quiet")) return;
    for (const waiter of this.#waiting.keys()) if (waiter.tool === runner.tool) this.#run(waiter);
  }

  /** Finds the call that asked, now or as the others end, or else gives the error to refuse the question with. */
  attribute(settle: (owner: T | McpError) => void): void {
    const able = [...this.#running].filter(({ tool }) => tool !== undefined);
    const likely = able.filter((runner) => this.#habits.of(runner) !== "quiet");
    const doubt: Doubt<T> = {
      candidates: new Set(likely.length > 0 ? likely : able),
      timer: idleTimer(() => this.#close(doubt, unclearOwner()), DOUBT_MS),
      settle,
    };
    this.#doubts.add(doubt);
    this.#judge(doubt);
  }

  #judge(doubt: Doubt<T>): void {
    const candidates = [...doubt.candidates];
    const [first] = candidates;
    if (first && candidates.every(({ tool }) => tool === first.tool)) this.#habits.learn(first, "asks");
    const newest = candidates.findLast(({ isCancelled }) => !isCancelled);
    if (!newest) this.#close(doubt, new McpError(ErrorCode.Cancelled, "No call is waiting for this question"));
    else if (ofOneCaller(candidates)) this.#close(doubt, newest);
  }

  #close(doubt: Doubt<T>, owner: T | McpError): void {
    clearTimeout(doubt.timer);
    this.#doubts.delete(doubt);
    doubt.settle(owner);
  }

  /** A tool that asks waits for any other to park or end. An unknown one waits only at the gate. */
  #mayStart(runner: T): boolean {
    if (this.#gate) return false;
    if (this.#habits.of(runner) !== "asks") return true;
    for (const suspect of this.#suspects) if (this.#habits.of(suspect) === "asks") return false;
    return true;
  }

  #next(): void {
    for (const runner of this.#waiting.keys()) {
      if (this.#gate) return;
      if (this.#habits.of(runner) === "quiet") this.#run(runner);
      else if (this.#mayStart(runner)) this.#takeTurn(runner);
    }
  }

  #takeTurn(runner: T): void {
    this.#suspects.add(runner);
    this.#closeGate(runner);
    this.#run(runner);
  }

  #run(runner: T): void {
    const release = this.#waiting.get(runner);
    this.#waiting.delete(runner);
    this.#running.add(runner);
    if (release) release();
    else runner.start();
  }

  #closeGate(runner: T): void {
    clearTimeout(this.#gate?.timer);
    this.#gate = { runner, timer: idleTimer(() => this.#openGate(), TURN_MS) };
  }

  #openGate(): void {
    clearTimeout(this.#gate?.timer);
    this.#gate = undefined;
    this.#next();
  }
}

/** True for a single call, too. Modern HTTP callers have no `caller`, so each of their calls stands alone. */
export function ofOneCaller(runners: Iterable<{ readonly call: Call }>): boolean {
  let first: Call | undefined;
  for (const { call } of runners) {
    if (first && (call.caller === undefined || call.caller !== first.caller)) return false;
    first ??= call;
  }
  return true;
}

/** The call that gets a log message which names none, if that is clear. */
export function readerOfLog<T extends { readonly call: Call; readonly isCancelled: boolean }>(calls: Iterable<T>) {
  return ofOneCaller(calls) ? [...calls].findLast(({ isCancelled }) => !isCancelled) : undefined;
}

function unclearOwner(): McpError {
  const message =
    "The question could belong to the calls of several callers, so it was put to none. " +
    "Give each its own server with --isolate session (option isolate)";
  return new McpError(ErrorCode.InternalError, message);
}
