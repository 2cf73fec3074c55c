// Requests that are nearly right, through the whole of an edge in.
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import fc from "fast-check";
import { serveStdio } from "mcp-millrace/node";
import { createHandler, createServer, ErrorCode } from "mcp-millrace/server";
import { expect, test } from "vitest";
import { silentLogger } from "../support/wire.js";

const VERSION = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES = "io.modelcontextprotocol/clientCapabilities";
const FORM = { type: "object", properties: { a: { type: "string" } } };

function fixture() {
  const errors = [];
  const logger = { ...silentLogger, error: ({ err }) => errors.push(err) };
  const server = createServer({ name: "fuzz", version: "1", logger });
  const input = { type: "object", properties: { a: { type: "string", "x-mcp-header": "A" } } };
  server.tool("a", { input }, () => "done");
  server.tool("ask", {}, async (_args, ctx) => JSON.stringify(await ctx.ask("a", "?", FORM)));
  server.prompt("a", { input: FORM }, () => "text");
  server.resourceTemplate("a://{a}", { name: "a" }, () => "text");
  return { server, logger, errors };
}

// Objects that cannot be turned into text, and a number that is kept exactly, break what takes a type for granted.
const LONG = "9007199254740993";
const odd = fc.oneof(
  fc.constantFrom(null, true, -1, 1.5, "", "__proto__", LONG, [], [null], {}, { toString: 1 }, [{ toString: 1 }]),
  fc.jsonValue({ maxDepth: 2 }),
);
const mostly = (...right) =>
  fc.oneof(
    { weight: 5, arbitrary: fc.oneof(...right.map((one) => (one?.generate ? one : fc.constant(one)))) },
    { weight: 1, arbitrary: odd },
  );
const some = (fields, requiredKeys = []) => mostly(fc.record(fields, { requiredKeys }));

const capabilities = some({ elicitation: some({ form: mostly({}) }), roots: mostly({}), sampling: mostly({}) });
const clientInfo = some({ name: mostly("a"), version: mostly("1") });
const anyMeta = { progressToken: mostly(1), "io.modelcontextprotocol/logLevel": mostly("info") };
const modernMeta = some({ ...anyMeta, [VERSION]: mostly("2026-07-28"), [CAPABILITIES]: capabilities }, [
  VERSION,
  CAPABILITIES,
]);
const invocation = {
  name: mostly("a", "ask"),
  arguments: some({ a: mostly("a") }),
  requestState: fc.option(mostly("m1.a.b.c.d.e"), { nil: undefined, freq: 2 }),
  inputResponses: some({ a: some({ action: mostly("accept", "decline"), content: some({ a: mostly("a") }) }) }),
};
const PARAMS = {
  "tools/call": invocation,
  "prompts/get": invocation,
  "tools/list": { cursor: mostly("1") },
  "resources/read": { uri: mostly("a://a", "a://%") },
  "resources/subscribe": { uri: mostly("a://a") },
  "completion/complete": {
    ref: some({ type: mostly("ref/prompt", "ref/resource"), name: mostly("a"), uri: mostly("a://{a}") }, ["type"]),
    argument: some({ name: mostly("a"), value: mostly("a") }, ["name", "value"]),
    context: some({ arguments: mostly({}) }),
  },
  "logging/setLevel": { level: mostly("info") },
  "notifications/cancelled": { requestId: mostly(1), reason: mostly("a") },
  initialize: { protocolVersion: mostly("2025-03-26", "2025-11-25"), capabilities, clientInfo },
};

const request = fc.oneof(
  ...Object.entries(PARAMS).map(([method, fields]) =>
    fc.record({
      jsonrpc: fc.constant("2.0"),
      id: method.startsWith("notifications/") ? fc.constant(undefined) : mostly(1, "a"),
      method: mostly(method),
      params: some({ ...fields, _meta: fc.oneof(modernMeta, some(anyMeta)) }, [...Object.keys(fields), "_meta"]),
    }),
  ),
);
const reply = fc.record({ jsonrpc: fc.constant("2.0"), id: odd, error: some({ code: odd, message: odd }) });
const textOf = (message) => JSON.stringify(message).replaceAll(`"${LONG}"`, LONG);

function headersFor({ method, params }) {
  const headers = { "content-type": "application/json" };
  if (params?._meta?.[VERSION] === undefined) return headers;
  const mirrored = { "mcp-method": method, "mcp-name": params.name ?? params.uri, "mcp-param-a": params.arguments?.a };
  const sendable = Object.entries(mirrored).filter(([, value]) => typeof value === "string");
  return { ...headers, "mcp-protocol-version": "2026-07-28", ...Object.fromEntries(sendable) };
}

test("any request over HTTP is served or refused, and never an internal error", async () => {
  const { server, logger, errors } = fixture();
  const handler = createHandler(server, { logger });
  const property = fc.asyncProperty(request, async (message) => {
    errors.length = 0;
    const init = { method: "POST", headers: headersFor(message), body: textOf(message) };
    const response = await handler(new Request("http://127.0.0.1/mcp", init));
    const text = await response.text();
    expect(errors).toEqual([]);
    expect(response.status).toBeLessThan(500);
    expect(text).not.toContain(`"code":${ErrorCode.InternalError}`);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("after any lines on stdio, the next request is answered", async () => {
  const { server, logger, errors } = fixture();
  const message = fc.oneof(request, request, reply, fc.array(request, { maxLength: 3 })).map(textOf);
  const line = fc.oneof(message, message, message, fc.uint8Array(), fc.constant("x".repeat(5000)));
  const property = fc.asyncProperty(fc.array(line), async (lines) => {
    errors.length = 0;
    const [input, output] = [new PassThrough(), new PassThrough()];
    const running = serveStdio(server, { input, output, logger, maxMessageBytes: 4000, drainMs: 0 });
    const written = createInterface({ input: output });
    const last = '{"jsonrpc":"2.0","id":"last","method":"ping"}';
    for (const sent of [...lines, last]) input.write(Buffer.concat([Buffer.from(sent), Buffer.from("\n")]));
    for await (const text of written) if (JSON.parse(text).id === "last") break;
    output.resume();
    await running.close();
    expect(errors).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});
