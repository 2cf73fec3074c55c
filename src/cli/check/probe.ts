// Raw HTTP, since an audit must send what a correct client never would.
import { createParser } from "eventsource-parser";
import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import type { JsonObject, RemoteOptions } from "../../client.js";
import { messageOf } from "../failure.js";
import { isObject } from "../input.js";

export const MODERN = "2026-07-28";
const MAX_REPLY_BYTES = 16 * 1024 * 1024;

export interface Probe {
  method: "GET" | "POST" | "DELETE";
  /** Default: the target's. */
  url?: string;
  /** A header set to undefined is left out, even if the user gave it. */
  headers: Record<string, string | undefined>;
  body?: JsonObject;
  /** Stops reading a stream at its first event, since it may never end. */
  firstEventOnly?: boolean;
}

export interface Seen {
  readonly sent: { method: string; url: string; headers: Record<string, string>; body?: string };
  /** 0 if no response began. */
  status: number;
  headers: Record<string, string>;
  /** The JSON body, or each event's data. */
  readonly messages: JsonObject[];
  firstEvent?: string;
  bytes: number;
  timedOut: boolean;
  fault?: string;
}

export type Send = (probe: Probe) => Promise<Seen>;

/** A correct modern request, but for what `headers` changes. */
export function modernProbe(
  method: string,
  params: JsonObject = {},
  headers: Probe["headers"] = {},
  version = MODERN,
): Probe {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": version,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const body = { jsonrpc: "2.0", id: 1, method, params: { _meta, ...params } };
  return postProbe(body, { "mcp-protocol-version": version, "mcp-method": method, ...headers });
}

export function postProbe(body: JsonObject, headers: Probe["headers"] = {}): Probe {
  const types = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  return { method: "POST", body, headers: { ...types, ...headers } };
}

export function base64Header(text: string): string {
  return `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

export function resultOf({ messages }: Seen): JsonObject | undefined {
  return messages.map(({ result }) => result).find(isObject);
}

export function errorOf({ messages }: Seen): JsonObject | undefined {
  return messages.map(({ error }) => error).find(isObject);
}

export interface SenderSettings {
  url: string;
  /** The user's headers and credentials. They go to the target's origin alone. */
  headers: Record<string, string>;
  tls: RemoteOptions["tls"];
  timeoutMs: number;
  signal: AbortSignal;
  onTraffic: RemoteOptions["onTraffic"];
}

export function createSend({ url: target, headers: own, tls, timeoutMs, signal, onTraffic }: SenderSettings): Send {
  const dispatcher = new EnvHttpProxyAgent({ connect: tls, requestTls: tls });
  return async ({ method, url = target, body, firstEventOnly = false, ...probe }) => {
    const all = { ...(new URL(url).origin === new URL(target).origin && own), ...probe.headers };
    const headers = Object.fromEntries(
      Object.entries(all).filter((entry): entry is [string, string] => entry[1] !== undefined),
    );
    const sent = { method, url, headers, body: body && JSON.stringify(body) };
    const seen: Seen = { sent, status: 0, headers: {}, messages: [], bytes: 0, timedOut: false };
    const timeout = AbortSignal.timeout(timeoutMs);
    // Probes go one at a time, so they can share a channel.
    const wire = { channel: 0, side: "upstream" } as const;
    onTraffic?.({ ...wire, kind: "request", ...sent });
    try {
      const options = { method, body: sent.body, headers: { "user-agent": "millrace-check", ...headers } };
      const response = await request(url, { ...options, dispatcher, signal: AbortSignal.any([signal, timeout]) });
      seen.status = response.statusCode;
      seen.headers = Object.fromEntries(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
      onTraffic?.({ ...wire, kind: "response", status: seen.status, headers: seen.headers });
      await readInto(seen, response.body, firstEventOnly, (text) => onTraffic?.({ ...wire, kind: "data", text }));
    } catch (error) {
      signal.throwIfAborted();
      seen.timedOut = timeout.aborted;
      seen.fault = timeout.aborted ? `nothing more within ${timeoutMs} ms` : messageOf(error);
    }
    onTraffic?.({ ...wire, kind: "end", error: seen.fault });
    return seen;
  };
}

export function isStream({ headers }: Seen): boolean {
  return /^text\/event-stream/i.test(String(headers["content-type"]));
}

async function readInto(
  seen: Seen,
  body: Dispatcher.ResponseData["body"],
  firstEventOnly: boolean,
  onText: (text: string) => void,
): Promise<void> {
  const take = (text: string) => {
    try {
      seen.messages.push(...[JSON.parse(text)].filter(isObject));
    } catch {
      // What is not JSON is no message, and the rules say so.
    }
  };
  const parser = createParser({
    onEvent({ event = "message", data }) {
      seen.firstEvent ??= event;
      take(data);
    },
  });
  const decoder = new TextDecoder();
  let text = "";
  for await (const chunk of body) {
    seen.bytes += chunk.length;
    if (seen.bytes > MAX_REPLY_BYTES) throw new Error(`a reply larger than ${MAX_REPLY_BYTES} bytes`);
    const piece = decoder.decode(chunk, { stream: true });
    onText(piece);
    if (isStream(seen)) parser.feed(piece);
    else text += piece;
    if (firstEventOnly && seen.firstEvent) return;
  }
  take(text);
}
