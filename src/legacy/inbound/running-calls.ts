import { Cancellation } from "../../protocol/cancellation.js";
import { cancelled, type McpError } from "../../protocol/errors.js";
import { idText, isRequestId, type RequestId } from "../../protocol/messages.js";

/** The reason of a call that its own caller cancelled, and that therefore gets no response. */
export const WITHDRAWN = cancelled("The caller cancelled the call");

/** One caller's running calls, by the ids that it gave them. It may give one id to several. */
export class RunningCalls {
  readonly #byId = new Map<string, Set<Cancellation>>();

  get isEmpty(): boolean {
    return this.#byId.size === 0;
  }

  add(id: RequestId): Cancellation {
    const key = idText(id);
    const cancellation = new Cancellation();
    this.#byId.set(key, (this.#byId.get(key) ?? new Set<Cancellation>()).add(cancellation));
    return cancellation;
  }

  /** False if the call was already gone. */
  delete(id: RequestId, cancellation: Cancellation): boolean {
    const key = idText(id);
    const calls = this.#byId.get(key);
    if (!calls?.delete(cancellation)) return false;
    if (calls.size === 0) this.#byId.delete(key);
    return true;
  }

  /** False if no such call runs here. */
  cancel(id: unknown): boolean {
    const calls = isRequestId(id) ? this.#byId.get(idText(id)) : undefined;
    for (const call of calls ?? []) call.abort(WITHDRAWN);
    return calls !== undefined;
  }

  abortAll(reason: McpError): void {
    for (const calls of this.#byId.values()) for (const call of calls) call.abort(reason);
  }
}
