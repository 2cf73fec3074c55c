// The requests that the rows send. A work is `{ headers, body, verify(messages) }`.
import assert from "node:assert/strict";

/** Stands for a request's id. Load replaces it with numbers of the same length. */
export const ID = 987_654_321;
export const MODERN = "2026-07-28";
const LEGACY = "2025-11-25";
const CLIENT = { name: "bench", version: "1.0.0" };
const HEADERS = { "Content-Type": "application/json", Accept: "application/json, text/event-stream" };

const requestText = (method, params) => JSON.stringify({ jsonrpc: "2.0", id: ID, method, params });

export function modernRequest(method, params = {}) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientInfo": CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
    ...params._meta,
  };
  const name = params.name && { "Mcp-Name": params.name };
  return {
    headers: { ...HEADERS, "MCP-Protocol-Version": MODERN, "Mcp-Method": method, ...name },
    body: requestText(method, { ...params, _meta }),
  };
}

/** Opens a 2025 session, and returns what `modernRequest` is for 2026. */
export async function openSession(url) {
  const hello = { protocolVersion: LEGACY, capabilities: {}, clientInfo: CLIENT };
  const opened = await post(url, { headers: HEADERS, body: requestText("initialize", hello) });
  assert.equal(resultOf(opened.messages).protocolVersion, LEGACY);
  const session = opened.headers.get("mcp-session-id");
  assert.ok(session, "initialize gave no session id");
  const headers = { ...HEADERS, "MCP-Protocol-Version": LEGACY, "Mcp-Session-Id": session };
  await post(url, { headers, body: JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" }) });
  return (method, params) => ({ headers, body: requestText(method, params) });
}

/** Sends one request, and returns the reply's headers and its messages, whether it is JSON or a stream. */
export async function post(url, { headers, body }) {
  const response = await fetch(url, { method: "POST", headers, body, signal: AbortSignal.timeout(60_000) });
  const text = await response.text();
  if (!response.ok) throw new Error(`HTTP ${response.status}: ${text.slice(0, 300)}`);
  const isStream = response.headers.get("content-type")?.startsWith("text/event-stream");
  const texts = isStream ? Array.from(text.matchAll(/^data: ?(.*)$/gm), (match) => match[1]) : [text];
  return { headers: response.headers, messages: texts.filter(Boolean).map((json) => JSON.parse(json)) };
}

export function resultOf(messages) {
  const last = messages.at(-1);
  assert.ok(last?.id === ID && last.result && !last.result.isError, `Not a result: ${JSON.stringify(last)}`);
  return last.result;
}

export function toolCall({ name = "tool_7", text = "hello", args = { text }, answer = text, request, _meta } = {}) {
  return {
    ...(request ?? modernRequest)("tools/call", { name, arguments: args, _meta }),
    verify: (messages) => assert.deepEqual(resultOf(messages).content, [{ type: "text", text: answer }]),
  };
}
