// What both legacy HTTP transports make of the response to a POST.
import { Cancellation } from "../../protocol/cancellation.js";
import { ErrorCode, McpError } from "../../protocol/errors.js";
import { httpError, readText } from "../../remote/replies.js";
import type { HttpRequest, Send } from "../../remote/sender.js";

export const SESSION_LOST = "The server has forgotten the session";

const ACKNOWLEDGEMENT_BYTES = 64 * 1024;

/** The specification says 404. Servers that follow the official examples say 400, and name the session. */
export function isSessionLost(error: unknown): boolean {
  if (!(error instanceof McpError) || !error.fromPeer) return false;
  if (error.status === 404) return true;
  return error.status === 400 && /session.?id|(unknown|invalid|no) session|not initialized/i.test(error.message);
}

/** Whether the connection failed, as opposed to the server refusing or talking nonsense. */
export function isBreak(error: unknown): boolean {
  if (!(error instanceof McpError) || error.fromPeer) return false;
  return error.code === ErrorCode.OutcomeUnknown || error.code === ErrorCode.Unavailable;
}

/** Sends a request whose response says only that it arrived. Any 2xx will do, with any body. */
export async function deliver(send: Send, request: HttpRequest, limitMs: number, lifetime?: Cancellation) {
  const cancellation = new Cancellation();
  const abort = (reason?: unknown) => cancellation.abort(reason);
  const timer = setTimeout(() => abort(new McpError(ErrorCode.Timeout, "The server did not take a message")), limitMs);
  lifetime?.onAbort(abort);
  const finish = () => {
    clearTimeout(timer);
    lifetime?.offAbort(abort);
  };
  try {
    const response = await send({ ...request, cancellation });
    if (response.status >= 300) throw await httpError(response);
    // Read to its end, the connection can be used again.
    readText(response, ACKNOWLEDGEMENT_BYTES).then(finish, finish);
  } catch (error) {
    finish();
    throw error;
  }
}
