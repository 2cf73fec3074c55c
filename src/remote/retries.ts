// When a failed call is sent again: only if it provably did not run, or if running it twice does no harm.
import { cancellationOf, deriveCall } from "../protocol/call.js";
import { Cancellation } from "../protocol/cancellation.js";
import { ErrorCode, McpError } from "../protocol/errors.js";
import { LISTEN } from "../protocol/listen.js";
import { PAGED_LISTS } from "../protocol/pages.js";
import type { Call, Service } from "../protocol/service.js";
import type { Result } from "../protocol/types.js";
import { delay } from "../state/delay.js";
import type { ToolCatalog } from "./catalog.js";

interface RetryPolicy {
  maxRetries: number;
  maxRetryAfterMs: number;
  retryUnknownOutcome: boolean;
}

const READS = new Set([
  "server/discover",
  "resources/read",
  "prompts/get",
  "completion/complete",
  "tasks/get",
  ...Object.keys(PAGED_LISTS),
]);
const FIRST_DELAY_MS = 50;
const MAX_DELAY_MS = 5000;
/** How long a broken call waits to learn the annotations of a tool that was never listed. */
const LOOKUP_MS = 500;

export function withRetries(handle: Service["handle"], catalog: ToolCatalog, policy: RetryPolicy): Service["handle"] {
  async function isRepeatable(call: Call): Promise<boolean> {
    if (policy.retryUnknownOutcome || READS.has(call.method)) return true;
    if (call.method !== "tools/call") return false;
    if (!catalog.factsFor(call)) {
      const lookup = new Cancellation();
      const timer = setTimeout(() => lookup.abort(), LOOKUP_MS);
      await catalog.refresh(deriveCall(call, {}, lookup)).catch(() => {});
      clearTimeout(timer);
    }
    return catalog.factsFor(call)?.isRepeatable === true;
  }

  /** How long to wait before the next attempt, if there is to be one. */
  async function delayAfter(error: McpError, call: Call, retries: number): Promise<number | undefined> {
    const backOffMs = Math.min(FIRST_DELAY_MS * 4 ** retries, MAX_DELAY_MS);
    if (error.fromPeer) {
      // A bare 503 may come from a proxy that has already passed the call on; ours says that the call did not run.
      const didNotRun = error.status === 429 || error.code === ErrorCode.Unavailable;
      const { retryAfterMs = Number.POSITIVE_INFINITY } = error;
      return didNotRun && retryAfterMs <= policy.maxRetryAfterMs ? retryAfterMs : undefined;
    }
    if (error.code === ErrorCode.Unavailable) return wasRefused(error) ? backOffMs : undefined;
    return error.code === ErrorCode.OutcomeUnknown && (await isRepeatable(call)) ? backOffMs : undefined;
  }

  async function retry(call: Call, firstError: unknown): Promise<Result> {
    const cancellation = cancellationOf(call);
    let error = firstError;
    let mayHaveRun: McpError | undefined;
    for (let retries = 0; error instanceof McpError && !cancellation.aborted; retries++) {
      if (error.code === ErrorCode.OutcomeUnknown) mayHaveRun = error;
      const delayMs = retries < policy.maxRetries ? await delayAfter(error, call, retries) : undefined;
      // "Did not run" is true of the last attempt only, and a parked call's state was spent by the first.
      const isSequel =
        error.code === ErrorCode.Unavailable || (error.code === ErrorCode.InvalidParams && !error.fromPeer);
      if (delayMs === undefined) throw (isSequel && mayHaveRun) || error;
      await delay(delayMs, cancellation);
      try {
        return await handle(call);
      } catch (next) {
        error = next;
      }
    }
    throw error;
  }

  // A listener has to learn of a gap, so opening its stream again is left to `relisten`.
  return (call) => (call.method === LISTEN ? handle(call) : handle(call).catch((error) => retry(call, error)));
}

/** A server that is restarting. A bad name or certificate will not get better in a moment. */
function wasRefused({ cause }: McpError): boolean {
  return (cause as { code?: unknown } | undefined)?.code === "ECONNREFUSED";
}
