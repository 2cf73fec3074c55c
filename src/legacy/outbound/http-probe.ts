import { cancellationOf, deriveCall, metaOf } from "../../protocol/call.js";
import { Cancellation } from "../../protocol/cancellation.js";
import type { Call, Service } from "../../protocol/service.js";
import type { Result } from "../../protocol/types.js";
import { Meta } from "../../protocol/versions.js";
import type { Link } from "../../remote/link.js";
import { isModernError, isModernResult, saysNothing } from "./verdict.js";

const DISCOVER = "server/discover";
/** Some legacy servers never answer a method that they do not know. A modern one may just be slow. */
const SILENCE_MS = 30_000;

/**
 * Sends `server/discover` as the caller of `call` would. If that is the call itself, its result is given too.
 * Rejects when what happened says nothing of the server's generation. Silence ends it only if `initialize` works.
 */
export async function probeServer(
  { modern, legacy, link }: { modern: Service; legacy(): Promise<Service>; link: Link },
  call: Call,
): Promise<{ isModern: boolean; discovered?: Result }> {
  const cancellation = new Cancellation();
  const abort = (reason?: unknown) => cancellation.abort(reason);
  const probe = deriveCall(call, call.method === DISCOVER ? {} : probeFields(call), cancellation);
  async function tryLegacy(): Promise<void> {
    await (await legacy()).handle(probe);
    abort();
  }
  let personWaitMs = link.personWaitMs();
  const timer = setInterval(() => {
    const before = personWaitMs;
    personWaitMs = link.personWaitMs();
    if (personWaitMs === before) tryLegacy().catch(() => {});
  }, SILENCE_MS);
  cancellationOf(call).onAbort(abort);
  try {
    const result = await modern.handle(probe);
    const isModern = isModernResult(result);
    return { isModern, discovered: isModern && call.method === DISCOVER ? result : undefined };
  } catch (error) {
    if (cancellationOf(call).aborted || (!cancellation.aborted && saysNothing(error))) throw error;
    return { isModern: isModernError(error) };
  } finally {
    clearInterval(timer);
    cancellationOf(call).offAbort(abort);
  }
}

function probeFields(call: Call) {
  const meta = metaOf(call);
  const keys = [Meta.version, Meta.clientInfo, Meta.clientCapabilities];
  const _meta = Object.fromEntries(keys.map((key) => [key, meta[key]]));
  return { method: DISCOVER, params: { _meta }, paramHeaders: undefined, notify() {} };
}
