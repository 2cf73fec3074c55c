// Speaks the modern wire by hand, so that a test says exactly what is sent.
import { request as httpRequest } from "node:http";
import { serve } from "mcp-millrace/node";
import { onTestFinished } from "vitest";

export const VERSION = "2026-07-28";

export const silentLogger = { debug() {}, info() {}, warn() {}, error() {} };

/** A logger that keeps its lines. */
export function recordingLogger() {
  const lines = [];
  const at = (level) => (fields, message) => lines.push({ level, message, ...fields });
  return { lines, debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

/** Serves on a free port until the test ends. */
export async function served(service, options = {}) {
  const running = await serve(service, { port: 0, logger: silentLogger, drainMs: 1000, ...options });
  onTestFinished(() => running.close());
  return running;
}

/** A modern request's body and headers. A header set to undefined is left out. */
export function modern(method, params = {}, { id = 1, capabilities = {}, headers = {} } = {}) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": VERSION,
    "io.modelcontextprotocol/clientCapabilities": capabilities,
    ...params._meta,
  };
  return {
    body: JSON.stringify({ jsonrpc: "2.0", id, method, params: { ...params, _meta } }),
    headers: {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": VERSION,
      "mcp-method": method,
      "mcp-name": params.name ?? params.uri,
      ...headers,
    },
  };
}

/** Resolves at the response's head. `text` and `messages` grow as the body arrives; `ended` settles when it stops. */
export function open(url, { method = "POST", headers = {}, body } = {}) {
  const given = Object.fromEntries(Object.entries(headers).filter(([, value]) => value !== undefined));
  return new Promise((resolve, reject) => {
    const request = httpRequest(url, { method, headers: given, agent: false }, (response) => {
      const reply = {
        status: response.statusCode,
        headers: response.headers,
        text: "",
        response,
        close: () => request.destroy(),
        ended: new Promise((done) => response.on("close", done)),
        get messages() {
          if (!response.headers["content-type"]?.includes("event-stream"))
            return reply.text ? [JSON.parse(reply.text)] : [];
          return [...reply.text.matchAll(/^data: ?([{[].*)\n/gm)].map(([, data]) => JSON.parse(data));
        },
        get result() {
          return reply.messages.at(-1)?.result;
        },
        get error() {
          return reply.messages.at(-1)?.error;
        },
      };
      response.setEncoding("utf8").on("data", (text) => {
        reply.text += text;
      });
      response.on("error", () => {});
      resolve(reply);
    });
    request.on("error", reject).end(body);
  });
}

/** Sends a request and waits for the whole reply. */
export async function send(url, request) {
  const reply = await open(url, request);
  await reply.ended;
  return reply;
}

export function rpc(url, method, params, options) {
  return send(url, modern(method, params, options));
}
