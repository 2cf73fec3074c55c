// Finding a request's answer in the response to its POST, in either form.
import { ErrorCode, McpError, quote } from "../protocol/errors.js";
import type { Limits } from "../protocol/limits.js";
import { type Message, peerError } from "../protocol/messages.js";
import type { Call } from "../protocol/service.js";
import type { Result } from "../protocol/types.js";
import { badReply, httpError, mediaType, parseMessage, readEvents, readText } from "./replies.js";
import type { HttpResponse } from "./sender.js";

type ReplyLimits = Pick<Limits, "maxMessageBytes" | "maxDepth" | "maxValues">;

/** How long a stream may stay open after its answer. If it ends by itself, its connection can be used again. */
const LINGER_MS = 250;

export async function readAnswer(
  response: HttpResponse,
  id: number,
  notify: Call["notify"],
  limits: ReplyLimits,
): Promise<Result> {
  const { status } = response;
  if (status >= 300) throw await httpError(response);
  const type = mediaType(response);
  if (type === "text/event-stream") return readStream(response, id, notify, limits);
  const text = await readText(response, limits.maxMessageBytes);
  if (text === "") throw badReply(`answered HTTP ${status} with no body`, status);
  if (type !== "application/json" && !text.startsWith("{")) {
    throw badReply(`answered HTTP ${status} with ${quote(type)} instead of MCP: check the URL`, status);
  }
  return resultOf(parseMessage(text, limits), id);
}

function readStream(response: HttpResponse, id: number, notify: Call["notify"], limits: ReplyLimits): Promise<Result> {
  return new Promise((resolve, reject) => {
    let linger: ReturnType<typeof setTimeout> | undefined;
    const reading = readEvents(response, limits.maxMessageBytes, {
      onEvent({ event = "message", data }) {
        if (linger !== undefined || event !== "message" || data.trim() === "") return;
        const message = parseMessage(data, limits);
        if (message.kind === "notification") return notify({ method: message.method, params: message.params });
        // Some servers keep a stream alive with pings, and expect no answer to them.
        if (message.kind === "request" && message.method === "ping") return;
        resolve(resultOf(message, id));
        linger = setTimeout(() => response.discard(), LINGER_MS);
      },
    });
    reading.then(() => linger === undefined && reject(endedEarly()), reject).finally(() => clearTimeout(linger));
  });
}

function endedEarly(): McpError {
  const message = "The server ended the stream without an answer, so the outcome of the call is unknown";
  return new McpError(ErrorCode.OutcomeUnknown, message);
}

function resultOf(message: Message, id: number): Result {
  // An error belongs to the POST that caused it, whatever id it names.
  if (message.kind === "error") throw peerError(message.error);
  if (message.kind !== "result") throw badReply(`sent the ${message.kind} ${quote(message.method)}, not an answer`);
  if (message.id !== id) throw badReply(`answered request ${quote(message.id)}, but this was request ${id}`);
  return message.result;
}
