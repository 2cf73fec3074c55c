// A server of ours with one tool for each thing that the command has to show or ask.
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createListener } from "mcp-millrace/node";
import { createServer, ToolError } from "mcp-millrace/server";
import { afterAll } from "vitest";
import { silentLogger } from "../support/wire.js";

export const HOSTILE = "<b>Bold</b> \x1b[2J\x1b]0;owned\x07\x9b31m \u202eend";
export const PIXEL = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0x00, 0xff]);

const MIRROR = {
  type: "object",
  properties: { tags: { type: "array", items: { type: "string" } }, n: { type: "integer" }, zip: { type: "string" } },
};
const FORM = {
  type: "object",
  properties: {
    name: { type: "string", title: "Your name" },
    age: { type: "integer", minimum: 18 },
    size: { type: "string", enum: ["small", "large"] },
    extras: { type: "array", items: { type: "string", enum: ["milk", "sugar"] } },
    gift: { type: "boolean", default: false },
  },
  required: ["name", "age", "size"],
};

/** Asks once, and returns the raw answer. */
const asking = (method, params) => (_args, ctx) =>
  ctx.inputResponses?.q
    ? JSON.stringify(ctx.inputResponses.q)
    : { resultType: "input_required", inputRequests: { q: { method, params } } };

/** `requests` gathers what arrives; `release` lets the tool `slow` finish. */
export async function startWorkshop(options = {}) {
  const server = createServer({ name: "workshop", version: "1.0.0", instructions: HOSTILE, logger: silentLogger });
  const waiting = [];
  const image = { type: "image", data: PIXEL.toString("base64"), mimeType: "image/png" };
  server.tool("mirror", { input: MIRROR }, (args) => JSON.stringify(args));
  server.tool("hostile", { description: HOSTILE }, () => HOSTILE);
  server.tool("picture", {}, () => ({ content: [{ type: "text", text: "Two pictures" }, image, image] }));
  server.tool("tattle", {}, () => Promise.reject(new ToolError("Bad key open-sesame")));
  server.tool("order", {}, asking("elicitation/create", { message: `Order ${HOSTILE}`, requestedSchema: FORM }));
  const properties = Object.fromEntries([..."abcdefghijkl"].map((name) => [`field-${name}`, { type: "string" }]));
  server.tool(
    "survey",
    {},
    asking("elicitation/create", { message: "Survey", requestedSchema: { type: "object", properties } }),
  );
  server.tool("pay", {}, asking("elicitation/create", { mode: "url", message: "Pay", url: "https://pay.example/1" }));
  const messages = [{ role: "user", content: { type: "text", text: "Name a colour" } }];
  server.tool("muse", {}, asking("sampling/createMessage", { messages, maxTokens: 5 }));
  server.tool("where", {}, asking("roots/list", {}));
  server.tool("slow", {}, async (_args, ctx) => {
    await ctx.progress(1, { total: 4, message: "Sanding" });
    await new Promise((resolve) => {
      waiting.push(resolve);
      ctx.signal.addEventListener("abort", resolve);
    });
    return "done";
  });
  server.resource("shop://logo", { name: "logo", mimeType: "image/png" }, () => PIXEL);
  server.resource("shop://sign", { name: "sign" }, () => "Open");

  const requests = [];
  const listener = createListener(server, { logger: silentLogger, ...options });
  const http = createHttpServer((request, response) => {
    requests.push({ headers: request.headers });
    listener(request, response);
  }).listen(0, "127.0.0.1");
  await once(http, "listening");
  afterAll(() => http.close().closeAllConnections());
  const url = `http://127.0.0.1:${http.address().port}/mcp`;
  return { url, server, requests, release: () => waiting.splice(0).map((resolve) => resolve()) };
}
