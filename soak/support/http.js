// A lean HTTP caller that shares no code with the product.
import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import { Pool } from "undici";

export const PLAIN_HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };

export function connectTo(url) {
  return new Pool(new URL(url).origin, { headersTimeout: 0, bodyTimeout: 0 });
}

/**
 * Sends a request, and resolves with `{ status, headers }` when its reply has ended. `onText` gets the body, or the
 * data of each event. `onStart` and `onHead` get undici's controller, which can pause and abort.
 */
export function exchange(pool, { method = "POST", path = "/mcp", headers, body }, { onText, onStart, onHead } = {}) {
  return new Promise((resolve, reject) => {
    const decoder = new StringDecoder();
    let head;
    let events;
    let text = "";
    pool.dispatch(
      { method, path, headers, body },
      {
        onRequestStart: (controller) => onStart?.(controller),
        onResponseStart(controller, status, replyHeaders) {
          head = { status, headers: replyHeaders };
          if (replyHeaders["content-type"] === "text/event-stream") {
            events = createParser({ onEvent: ({ data, event }) => data && onText?.(data, event) });
          }
          onHead?.(controller, head);
        },
        onResponseData(_controller, chunk) {
          if (events) events.feed(decoder.write(chunk));
          else text += decoder.write(chunk);
        },
        onResponseEnd() {
          if (text) onText?.(text);
          resolve(head);
        },
        onResponseError: (_controller, error) => reject(error),
      },
    );
  });
}

/** The whole reply, with its last message as `text`. */
export async function send(pool, request) {
  let text = "";
  const head = await exchange(pool, request, { onText: (latest) => (text = latest) });
  return { ...head, text };
}

export const messageText = (fields) => JSON.stringify({ jsonrpc: "2.0", ...fields });

export function modernParams(params = {}) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } },
    ...params._meta,
  };
  return { ...params, _meta };
}

/** Every one has the id 1, as callers that know nothing of each other do. */
export function modern(method, params = {}) {
  const headers = { ...PLAIN_HEADERS, "mcp-protocol-version": "2026-07-28", "mcp-method": method };
  if (params.name) headers["mcp-name"] = params.name;
  return { headers, body: messageText({ id: 1, method, params: modernParams(params) }) };
}

export const toolCall = (name, args = {}, more) => modern("tools/call", { name, arguments: args, ...more });

export function hello(protocolVersion, name = "soak") {
  return { protocolVersion, capabilities: { elicitation: {} }, clientInfo: { name, version: "1" } };
}

export function initialize(version = "2025-11-25", name = undefined) {
  return { headers: PLAIN_HEADERS, body: messageText({ id: 0, method: "initialize", params: hello(version, name) }) };
}

/** Opens a legacy session, and gives the headers of its requests. */
export async function openSession(pool, version = "2025-11-25") {
  const opened = await send(pool, initialize(version));
  const id = opened.headers["mcp-session-id"];
  if (!id) throw new Error(`initialize gave no session: ${opened.text}`);
  const headers = { ...PLAIN_HEADERS, "mcp-protocol-version": version, "mcp-session-id": id };
  await send(pool, { headers, body: messageText({ method: "notifications/initialized" }) });
  return headers;
}
