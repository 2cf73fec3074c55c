import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { createServer, ToolError } from "mcp-millrace/server";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { served, VERSION } from "../support/wire.js";

const textOf = ({ content }) => content[0].text;

async function connect(options = {}) {
  const server = createServer({ name: "ours", version: "1.0.0", instructions: "Be brief", ...options });
  server.tool("first", {}, () => "");
  server.prompt(
    "greet",
    { input: z.object({ name: z.string() }), complete: { name: ["ada", "grace"] } },
    ({ name }) => `Hi ${name}`,
  );
  server.resource("note://a", { mimeType: "text/plain" }, () => "A");
  server.resourceTemplate(
    "bytes://{count}",
    { complete: { count: ["1", "10"] } },
    ({ count }) => new Uint8Array(Number(count)),
  );
  const client = new Client(
    { name: "official", version: "1.0.0" },
    {
      versionNegotiation: { mode: { pin: VERSION } },
      capabilities: { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} },
    },
  );
  await client.connect(new StreamableHTTPClientTransport(new URL((await served(server)).url)));
  onTestFinished(() => client.close());
  return { server, client };
}

test("the official client discovers our server and pages through its lists", async () => {
  const { server, client } = await connect({ pageSize: 2 });
  for (const name of "abcd") server.tool(name, {}, () => "");
  expect([client.getServerVersion().name, client.getInstructions()]).toEqual(["ours", "Be brief"]);
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["first", ..."abcd"]);
  expect((await client.listPrompts()).prompts).toMatchObject([{ name: "greet" }]);
  expect((await client.listResources()).resources).toMatchObject([{ uri: "note://a" }]);
  expect((await client.listResourceTemplates()).resourceTemplates).toMatchObject([{ uriTemplate: "bytes://{count}" }]);
});

test("it reads, gets and completes, and keeps to our cache hints", async () => {
  const { server, client } = await connect();
  expect((await client.readResource({ uri: "bytes://3" })).contents[0].blob).toBe("AAAA");
  await expect(client.readResource({ uri: "note://none" })).rejects.toMatchObject({ code: -32602 });
  expect((await client.getPrompt({ name: "greet", arguments: { name: "ada" } })).messages[0].content.text).toBe(
    "Hi ada",
  );
  const { completion } = await client.complete({
    ref: { type: "ref/prompt", name: "greet" },
    argument: { name: "name", value: "g" },
  });
  expect(completion.values).toEqual(["grace"]);
  let reads = 0;
  server.resource("note://cached", { ttlMs: 60_000 }, () => `${++reads}`);
  for (const _ of [1, 2]) expect((await client.readResource({ uri: "note://cached" })).contents[0].text).toBe("1");
});

test("it gets every content type, structured results, tool errors and custom methods", async () => {
  const { server, client } = await connect();
  const content = [
    { type: "text", text: "t" },
    { type: "image", data: "AAAA", mimeType: "image/png" },
    { type: "audio", data: "AAAA", mimeType: "audio/wav" },
    { type: "resource_link", uri: "note://a", name: "a" },
    { type: "resource", resource: { uri: "note://a", text: "A" } },
  ];
  server.tool("all", {}, () => ({ content }));
  server.tool("typed", { output: z.object({ n: z.int() }) }, () => ({ n: 1 }));
  server.tool("fails", {}, () => Promise.reject(new ToolError("No")));
  server.method("acme/add", ({ a, b }) => ({ sum: a + b }));
  await client.listTools();
  expect((await client.callTool({ name: "all" })).content).toEqual(content);
  expect((await client.callTool({ name: "typed" })).structuredContent).toEqual({ n: 1 });
  expect((await client.callTool({ name: "fails" })).isError).toBe(true);
  expect(await client.request({ method: "acme/add", params: { a: 1, b: 2 } }, z.object({ sum: z.number() }))).toEqual({
    sum: 3,
  });
});

test("its mirrored headers pass our checks", async () => {
  const { server, client } = await connect();
  const input = z.object({
    city: z.string().meta({ "x-mcp-header": "City" }),
    n: z.int().meta({ "x-mcp-header": "N" }),
  });
  server.tool("go", { input }, ({ city, n }) => `${city} ${n}`);
  expect(textOf(await client.callTool({ name: "go", arguments: { city: "서울", n: -7 } }))).toBe("서울 -7");
});

test("it hears progress and logs, and cancels", async () => {
  const { server, client } = await connect();
  const logs = [];
  client.setNotificationHandler("notifications/message", ({ params }) => logs.push(params.data));
  const cancelled = new Promise((resolve) => {
    server.tool("work", {}, async (_, ctx) => {
      await ctx.log("info", "begun");
      await ctx.progress(1, { total: 2 });
      await new Promise((stop) => ctx.signal.addEventListener("abort", stop));
      resolve(true);
      return "";
    });
  });
  const controller = new AbortController();
  const params = { name: "work", _meta: { "io.modelcontextprotocol/logLevel": "info" } };
  await expect(
    client.callTool(params, { signal: controller.signal, onprogress: () => controller.abort() }),
  ).rejects.toThrow();
  expect([await cancelled, logs]).toEqual([true, ["begun"]]);
});

test("it answers forms, URL prompts, sampling and roots", async () => {
  const { server, client } = await connect();
  client.setRequestHandler("elicitation/create", ({ params }) => ({
    action: "accept",
    ...(params.mode === "form" && { content: { word: "form" } }),
  }));
  client.setRequestHandler("sampling/createMessage", () => ({
    role: "assistant",
    model: "m",
    content: { type: "text", text: "model" },
  }));
  client.setRequestHandler("roots/list", () => ({ roots: [{ uri: "file:///root" }] }));
  server.tool("ask", {}, async (_, ctx) => {
    const { word } = await ctx.ask("form", "?", z.object({ word: z.string() }));
    await ctx.askUrl("url", "Go", "https://pay.example");
    const [reply, [root]] = await Promise.all([ctx.sample("model", { messages: [], maxTokens: 1 }), ctx.roots()]);
    return `${word} ${reply.content.text} ${root.uri}`;
  });
  expect(textOf(await client.callTool({ name: "ask" }))).toBe("form model file:///root");
});

test("it listens for list changes and updates", async () => {
  const { server, client } = await connect();
  const heard = new Set();
  const methods = ["tools/list_changed", "prompts/list_changed", "resources/list_changed", "resources/updated"];
  for (const method of methods) client.setNotificationHandler(`notifications/${method}`, () => heard.add(method));
  await client.listen({
    toolsListChanged: true,
    promptsListChanged: true,
    resourcesListChanged: true,
    resourceSubscriptions: ["note://a"],
  });
  server.tool("new", {}, () => "");
  server.prompt("new", {}, () => "");
  server.resource("note://new", {}, () => "");
  await server.resourceUpdated("note://a");
  await expect.poll(() => heard).toEqual(new Set(methods));
});
