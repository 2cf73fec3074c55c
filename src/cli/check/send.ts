// Raw HTTP, since an audit must send what a correct client never would.
import { createParser } from "eventsource-parser";
import { EnvHttpProxyAgent, request } from "undici";
import type { JsonObject, RemoteOptions } from "../../client.js";
import type { Sent } from "../curl.js";
import { messageOf } from "../failure.js";
import { isObject, jsonIn } from "../input/json.js";
import type { Probe } from "./probes.js";

const MAX_REPLY_BYTES = 16 * 1024 * 1024;
/** Probes go one at a time, so they can share a channel. */
const WIRE = { channel: 0, side: "upstream" } as const;

export interface Seen {
  readonly sent: Sent;
  /** 0 if no response began. */
  status: number;
  headers: Record<string, string>;
  /** The JSON body, or each event's data. What is not JSON is no message, and the rules say so. */
  readonly messages: JsonObject[];
  firstEvent?: string;
  bytes: number;
  timedOut: boolean;
  fault?: string;
}

export type Send = (probe: Probe) => Promise<Seen>;

interface SendOptions extends Pick<RemoteOptions, "tls" | "onTraffic"> {
  /** The user's headers and credentials. They go to the target's origin alone. */
  headers: Record<string, string>;
  timeoutMs: number;
  signal: AbortSignal;
}

export function createSend(target: string, { headers: own, tls, timeoutMs, signal, onTraffic }: SendOptions): Send {
  const dispatcher = new EnvHttpProxyAgent({ connect: tls, requestTls: tls });

  async function exchange({ method, url = target, body, firstEventOnly, ...probe }: Probe): Promise<Seen> {
    const all = Object.entries({ ...(new URL(url).origin === new URL(target).origin && own), ...probe.headers });
    const headers = Object.fromEntries(all.filter((entry): entry is [string, string] => entry[1] !== undefined));
    const sent = { method, url, headers, body: body && JSON.stringify(body) };
    const seen: Seen = { sent, status: 0, headers: {}, messages: [], bytes: 0, timedOut: false };
    const timeout = AbortSignal.timeout(timeoutMs);
    onTraffic?.({ ...WIRE, kind: "request", ...sent });
    try {
      const options = { method, body: sent.body, headers: { "user-agent": "millrace-check", ...headers } };
      const response = await request(url, { ...options, dispatcher, signal: AbortSignal.any([signal, timeout]) });
      seen.status = response.statusCode;
      seen.headers = Object.fromEntries(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
      onTraffic?.({ ...WIRE, kind: "response", status: seen.status, headers: seen.headers });
      await readInto(seen, response.body, firstEventOnly);
    } catch (error) {
      signal.throwIfAborted();
      seen.timedOut = timeout.aborted;
      seen.fault = timeout.aborted ? `nothing more within ${timeoutMs} ms` : messageOf(error);
    }
    onTraffic?.({ ...WIRE, kind: "end", error: seen.fault });
    return seen;
  }

  async function readInto(seen: Seen, body: AsyncIterable<Uint8Array>, firstEventOnly = false): Promise<void> {
    const take = (text: string) => seen.messages.push(...[jsonIn(text)].filter(isObject));
    const parser = createParser({
      onEvent({ event = "message", data }) {
        seen.firstEvent ??= event;
        take(data);
      },
    });
    const decoder = new TextDecoder();
    let whole = "";
    for await (const chunk of body) {
      seen.bytes += chunk.length;
      if (seen.bytes > MAX_REPLY_BYTES) throw new Error(`a reply larger than ${MAX_REPLY_BYTES} bytes`);
      const text = decoder.decode(chunk, { stream: true });
      onTraffic?.({ ...WIRE, kind: "data", text });
      if (isStream(seen)) parser.feed(text);
      else whole += text;
      if (firstEventOnly && seen.firstEvent) return;
    }
    take(whole);
  }

  return async (probe) => {
    const seen = await exchange(probe);
    // No session that a probe opened is left behind.
    const session = probe.method === "POST" && seen.headers["mcp-session-id"];
    if (session && session !== seen.sent.headers["mcp-session-id"]) {
      await exchange({ method: "DELETE", headers: { "mcp-session-id": session } });
    }
    return seen;
  };
}

export function isStream({ headers }: Seen): boolean {
  return /^text\/event-stream/i.test(String(headers["content-type"]));
}

export function resultOf({ messages }: Seen): JsonObject | undefined {
  return messages.map(({ result }) => result).find(isObject);
}

export function errorOf({ messages }: Seen): JsonObject | undefined {
  return messages.map(({ error }) => error).find(isObject);
}
