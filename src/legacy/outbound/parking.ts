import { cancellationOf } from "../../protocol/call.js";
import { cancelled, ErrorCode, invalidParams, McpError } from "../../protocol/errors.js";
import type { Limits } from "../../protocol/limits.js";
import type { Call } from "../../protocol/service.js";
import type { Result } from "../../protocol/types.js";
import { createSealer, type Sealer } from "../../state/sealer.js";
import type { ConnectionOptions } from "./options.js";
import { Relay } from "./relay.js";
import { idleTimer } from "./waiting.js";

/** An upstream call that waits for its caller to come back with answers. */
export interface Parked {
  readonly call: Call;
  serve(retry: Call): Promise<Result>;
  abort(reason: unknown): void;
}

interface Ticket {
  readonly requestState: string;
  /** From now on, a session or host that cancels the call while it has the question cancels it upstream too. */
  watchCaller(): void;
  discard(): void;
}

/** The parked calls of one service. The sealed state, format 1, is `{ parked: 1, replica, ticket }`. */
export class Parking {
  readonly #spots = new Map<string, { parked: Parked; vacate(): void; evict(reason: unknown): void }>();
  readonly #limits: Limits;
  readonly #sealer: Sealer;
  readonly #relay: Relay | undefined;
  #replica: string | undefined;

  constructor({ secret, shared }: ConnectionOptions, limits: Limits) {
    this.#limits = limits;
    this.#sealer = createSealer(secret, limits.stateTtlMs);
    this.#relay = shared && new Relay(shared.bus, (call) => this.resume(call));
  }

  async park(parked: Parked): Promise<Ticket> {
    const { call } = parked;
    const { maxParkedCalls, stateTtlMs } = this.#limits;
    this.#replica ??= crypto.randomUUID();
    const ticket = crypto.randomUUID();
    await this.#relay?.serve(this.#replica);
    const requestState = await this.#sealer.seal({ parked: 1, replica: this.#replica, ticket }, call);
    if (this.#spots.size >= maxParkedCalls) throw tooManyQuestions(maxParkedCalls);

    const timer = idleTimer(() => evict(cancelled("The question was not answered in time")), stateTtlMs);
    const vacate = () => {
      this.#spots.delete(ticket);
      clearTimeout(timer);
      cancellationOf(call).offAbort(evict);
    };
    const evict = (reason: unknown) => {
      vacate();
      parked.abort(reason);
    };
    this.#spots.set(ticket, { parked, vacate, evict });
    const watchCaller = () => {
      if (call.caller !== undefined) cancellationOf(call).onAbort(evict);
    };
    return { requestState, watchCaller, discard: vacate };
  }

  /** Each state resumes its call once, on whichever replica holds it. */
  async resume(retry: Call): Promise<Result> {
    const { parked, replica, ticket } = await this.#sealer.open(retry.params.requestState, retry);
    if (parked !== 1) throw invalidParams("requestState was not made for this server");
    if (replica !== this.#replica) {
      if (this.#relay) return this.#relay.forward(String(replica), retry);
      throw invalidParams("requestState belongs to a call that another process held (option shared): call again");
    }
    const spot = this.#spots.get(String(ticket));
    if (!spot) throw invalidParams("requestState was already used, or its call has ended: call again without it");
    spot.vacate();
    return spot.parked.serve(retry);
  }

  release(caller: string): void {
    for (const spot of this.#spots.values()) if (spot.parked.call.caller === caller) spot.evict(cancelled());
  }

  async close(): Promise<void> {
    for (const spot of this.#spots.values()) spot.evict(cancelled());
    await this.#relay?.close();
  }
}

export function tooManyQuestions(maxParkedCalls: number): McpError {
  const message = `${maxParkedCalls} questions are already waiting for an answer (option maxParkedCalls)`;
  return new McpError(ErrorCode.LimitExceeded, message, { status: 503, retryAfterMs: 1000 });
}
