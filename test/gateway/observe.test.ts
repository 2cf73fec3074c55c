import { SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { createGateway } from "mcp-millrace/gateway";
import { observe } from "mcp-millrace/node";
import { ToolError } from "mcp-millrace/server";
import { Registry } from "prom-client";
import { expect, test } from "vitest";
import { recordingLogger, rpc, send, served, silentLogger } from "../support/wire.js";
import { as, auth, listening, shop, spied, until } from "./support.js";

const get = (url, headers) => send(url, { method: "GET", headers });
const gatewayFor = (mcpServers) => createGateway({ mcpServers }, { logger: silentLogger });

test("with nothing asked for, the service is itself", async () => {
  const server = shop("a");
  expect(await observe(server)).toBe(server);
});

test("one line for each call, refusals too, without arguments or secrets, and limits count once", async () => {
  const logger = recordingLogger();
  const gateway = await gatewayFor({ a: { service: shop("a"), rateLimit: { requests: 2, seconds: 60 } } });
  const { url } = await served(await observe(gateway, { logCalls: true, logger, spans: true }), { auth });
  const own = url.replace(/mcp$/, "a/mcp");
  logger.lines.length = 0;
  await rpc(url, "tools/call", { name: "a__write_file", arguments: { password: "hunter2" } }, as("ann"));
  await rpc(own, "resources/read", { uri: "db://me:hunter2@host/t?key=hunter2" }, as("ann"));
  await rpc(own, "tools/call", { name: "who" }, as("bob"));
  expect(logger.lines).toMatchObject([
    {
      method: "tools/call",
      name: "a__write_file",
      subject: "ann",
      outcome: "complete",
      durationMs: expect.any(Number),
    },
    { mount: "a", name: "db://host/t", outcome: "error", errorType: "-32602" },
    { mount: "a", subject: "bob", errorType: "-31429" },
  ]);
  expect(JSON.stringify(logger.lines)).not.toContain("hunter2");
});

test("no caller can add a label value", async () => {
  const metricsRegistry = new Registry();
  const { url } = await served(await observe(shop("a"), { metricsRegistry }));
  await rpc(url, "tools/call", { name: "who" });
  for (let n = 0; n < 5; n++) await Promise.all([rpc(url, "tools/call", { name: `x${n}` }), rpc(url, `y/${n}`)]);
  const counts = (await metricsRegistry.metrics()).match(/(?<=^mcp_server_operation_duration_seconds_count).*/gm);
  expect(counts.sort()).toEqual([
    '{mount="",mcp_method_name="_OTHER",name="",error_type="-32601"} 5',
    '{mount="",mcp_method_name="tools/call",name="_OTHER",error_type="-32602"} 5',
    '{mount="",mcp_method_name="tools/call",name="who",error_type=""} 1',
  ]);
});

test("the metrics port gives listeners and each server's status, to those with its token", async () => {
  const gateway = await gatewayFor({ a: shop("a"), b: { command: "millrace-no-such-program" } });
  const observed = await observe(gateway, { metricsPort: 0, metricsToken: "scrape" });
  const { url } = await served(observed);
  const scrape = async (path = "/metrics") =>
    (await get(new URL(path, observed.metricsUrl), as("scrape").headers)).text;
  const stream = await listening(url, { toolsListChanged: true });
  await until(async () => (await scrape()).includes('millrace_server_up{server="b"} 0'));
  expect(await scrape()).toMatch(/millrace_server_up\{server="a"\} 1[\s\S]*millrace_listeners 1/);
  expect(JSON.parse(await scrape("/status")).servers[1].problem).toContain("millrace-no-such-program");
  stream.close();
  await until(async () => (await scrape()).includes("millrace_listeners 0"));
  for (const headers of [{}, as("wrong").headers]) expect((await get(observed.metricsUrl, headers)).status).toBe(401);
  expect((await get(new URL("/metrics", url))).status).toBe(404);
});

test("without a token, the metrics port answers only to loopback names", async () => {
  const observed = await observe(shop("a"), { metricsPort: 0 });
  expect((await get(observed.metricsUrl)).text).toContain("process_cpu_seconds_total");
  expect((await get(observed.metricsUrl, { host: "pages.example" })).status).toBe(403);
  await observed.close();
});

test("a trace passes through a gateway that makes no spans", async () => {
  const server = spied(shop("a"));
  const { url } = await served(await gatewayFor({ a: { url: (await served(server)).url } }));
  const _meta = { traceparent: `00-${"1".repeat(32)}-${"2".repeat(16)}-01`, baggage: "a=b" };
  await rpc(url, "tools/call", { name: "a__who", _meta });
  expect(server.of("tools/call")[0].params._meta).toMatchObject(_meta);
});

test("spans follow the conventions, and make one trace from the caller to the tool", async () => {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  const server = shop("a");
  server.tool("fail", {}, () => {
    trace.getTracer("tool").startSpan("work").end();
    throw new ToolError("No");
  });
  const upstream = await served(await observe(server, { spans: true }));
  const { url } = await served(await observe(await gatewayFor({ a: { url: upstream.url } }), { spans: true }));
  const [traceId, callerSpan] = ["1".repeat(32), "2".repeat(16)];
  await rpc(url, "tools/call", { name: "a__fail", _meta: { traceparent: `00-${traceId}-${callerSpan}-01` } });
  await rpc(url, "resources/read", { uri: "millrace://a/x:y", _meta: { traceparent: {}, baggage: 5 } });

  const spans = exporter.getFinishedSpans();
  const [work, inner, outer] = spans.filter((span) => span.spanContext().traceId === traceId);
  expect([work, inner, outer].map(({ name, parentSpanContext }) => [name, parentSpanContext.spanId])).toEqual([
    ["work", inner.spanContext().spanId],
    ["tools/call fail", outer.spanContext().spanId],
    ["tools/call a__fail", callerSpan],
  ]);
  expect([inner.kind, inner.status.code]).toEqual([SpanKind.SERVER, SpanStatusCode.ERROR]);
  expect(inner.attributes).toEqual({
    "mcp.method.name": "tools/call",
    "gen_ai.tool.name": "fail",
    "gen_ai.operation.name": "execute_tool",
    "error.type": "tool_error",
  });
  expect(spans.at(-1)).toMatchObject({
    name: "resources/read",
    attributes: { "mcp.resource.uri": "millrace://a/x:y", "rpc.response.status_code": "-32602" },
  });
});
