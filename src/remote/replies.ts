// Reading what a server sends back over HTTP, within limits.
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { ErrorCode, McpError, messageOf, quote } from "../protocol/errors.js";
import { isObject, type JsonObject, parseJson } from "../protocol/json.js";
import { DEFAULT_LIMITS, type JsonLimits } from "../protocol/limits.js";
import { type Message, peerError, toMessage } from "../protocol/messages.js";
import type { HttpResponse } from "./sender.js";

/** An error's body is only read for its message. */
const MAX_ERROR_BYTES = 1024 * 1024;
/** Room for the chunk in which a line becomes overlong. */
const CLIP_SLACK = 1024 * 1024;
const STATUS_CODES = new Map<number, number>([
  [401, ErrorCode.Unauthorized],
  [403, ErrorCode.Forbidden],
  [429, ErrorCode.RateLimited],
]);
const utf8 = new TextDecoder();

/** The content type in lower case, without its parameters. */
export function mediaType({ headers }: HttpResponse): string {
  const value = headers["content-type"] ?? "";
  const end = value.indexOf(";");
  return (end === -1 ? value : value.slice(0, end)).trim().toLowerCase();
}

export function badReply(problem: string, status?: number): McpError {
  return new McpError(ErrorCode.BadReply, `The server ${problem}`, { status, fromPeer: status !== undefined });
}

function tooLarge(maxBytes: number): McpError {
  return new McpError(ErrorCode.LimitExceeded, `The reply is larger than ${maxBytes} bytes (option maxMessageBytes)`);
}

export async function readText(response: HttpResponse, maxBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  await response.read((chunk) => {
    length += chunk.length;
    if (length > maxBytes) throw tooLarge(maxBytes);
    chunks.push(chunk);
  });
  if (chunks.length <= 1) return utf8.decode(chunks[0]);
  const whole = new Uint8Array(length);
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return utf8.decode(whole);
}

/** A body or an event's data as a message. Throws `BadReply`: the fault is the server's, not our caller's. */
export function parseMessage(text: string, { maxDepth, maxValues }: JsonLimits): Message {
  try {
    return toMessage(parseJson(text, maxDepth, maxValues));
  } catch (error) {
    throw badReply(`sent a reply that cannot be read. ${messageOf(error)}`);
  }
}

interface EventHandlers {
  /** Also gets events with empty data, which may carry an id. The stream waits for a promise that it returns. */
  onEvent(event: EventSourceMessage): Promise<void> | void;
  onRetry?(delayMs: number): void;
  /** For a stream that many calls share: gets an overlong event with its middle cut out, and the stream goes on. */
  onOversized?(data: string, error: McpError): void;
}

/** Reads an SSE stream to its end. If a handler throws, the stream is closed and this rejects with that error. */
export function readEvents(response: HttpResponse, maxBytes: number, handlers: EventHandlers): Promise<void> {
  const decoder = new TextDecoder();
  let events: EventSourceMessage[] = [];
  let hasOverflowed = false;
  let endedInCr = false;
  const clip = handlers.onOversized && clipLines(maxBytes + "data: ".length);
  const parser = createParser({
    maxBufferSize: clip ? maxBytes + CLIP_SLACK : maxBytes,
    onEvent: (event) => events.push(event),
    onRetry: handlers.onRetry,
    onError(error) {
      hasOverflowed ||= error.type === "max-buffer-size-exceeded";
    },
  });

  function dispatch(from: number): Promise<void> | undefined {
    for (let index = from; index < events.length; index++) {
      const event = events[index] as EventSourceMessage;
      if (event.data.length > maxBytes) {
        if (!handlers.onOversized) throw tooLarge(maxBytes);
        handlers.onOversized(event.data, tooLarge(maxBytes));
        continue;
      }
      const pending = handlers.onEvent(event);
      if (pending) return pending.then(() => dispatch(index + 1));
    }
    events = [];
    if (hasOverflowed) throw tooLarge(maxBytes);
    return undefined;
  }

  return response.read((chunk) => {
    let text = decoder.decode(chunk, { stream: true });
    // The parser holds back a last CR until it sees what follows, which on a quiet stream may be never.
    if (endedInCr && text.startsWith("\n")) text = text.slice(1);
    endedInCr = text.endsWith("\r");
    if (endedInCr) text += "\n";
    parser.feed(clip ? clip(text) : text);
    return dispatch(0);
  });
}

/** Once a line is longer than `maxLength`, only its last characters pass, which is where a response's id may be. */
function clipLines(maxLength: number): (text: string) => string {
  let length = 0;
  let tail = "";
  return (text) => {
    const isOverlong = length > maxLength;
    const lastEnd = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r"));
    length = lastEnd === -1 ? length + text.length : text.length - lastEnd - 1;
    const kept = isOverlong ? tail + text : text;
    tail = isOverlong && lastEnd === -1 ? kept.slice(-128) : "";
    return tail ? "" : kept;
  };
}

/** Reads a response with an error status. Whatever id its JSON-RPC error names, it belongs to this request. */
export async function httpError(response: HttpResponse): Promise<McpError> {
  const { status } = response;
  const text = await readText(response, MAX_ERROR_BYTES).catch(() => "");
  const details = { status, retryAfterMs: retryAfterOf(response), fromPeer: true };
  const error = jsonRpcErrorIn(text);
  const code = STATUS_CODES.get(status);
  if (error && code === undefined) return peerError(error, details);
  const said = error?.message ?? (text.trimStart().startsWith("<") ? "" : text.trim());
  const message = `The server answered HTTP ${status}${said ? `: ${quote(said, 200)}` : ""}`;
  return new McpError(code ?? ErrorCode.BadReply, message, { ...details, data: error?.data });
}

function jsonRpcErrorIn(text: string): JsonObject | undefined {
  try {
    const body = parseJson(text, DEFAULT_LIMITS.maxDepth);
    return isObject(body) && body.jsonrpc === "2.0" && isObject(body.error) ? body.error : undefined;
  } catch {
    return undefined;
  }
}

/** `Retry-After` holds seconds or a date (RFC 9110, section 10.2.3). */
function retryAfterOf({ headers }: HttpResponse): number | undefined {
  const value = headers["retry-after"]?.trim() ?? "";
  const delayMs = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isFinite(delayMs) ? Math.max(delayMs, 0) : undefined;
}
