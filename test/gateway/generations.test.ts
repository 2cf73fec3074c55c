import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  ElicitRequestSchema,
  ResourceUpdatedNotificationSchema,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { served } from "../support/wire.js";
import { clientOf, gatewayOf, namesOf, shop, textOf, until } from "./support.js";

const EVERYTHING = {
  command: process.execPath,
  args: ["node_modules/@modelcontextprotocol/server-everything/dist/index.js"],
};
/** What a legacy caller says in these must count for nothing. */
const requestInit = { headers: { "mcp-name": "who", "mcp-param-region": "eu-1", "mcp-param-tenant": "9" } };

describe.each([
  ["Streamable HTTP of 2025", (url) => new StreamableHTTPClientTransport(new URL(url), { requestInit })],
  ["HTTP+SSE", (url) => new SSEClientTransport(new URL(url.replace(/mcp$/, "sse")), { requestInit })],
])("a caller on %s", (_name, transportFor) => {
  async function connect(url) {
    const client = new Client({ name: "old", version: "1" }, { capabilities: { elicitation: {} } });
    await client.connect(transportFor(url));
    onTestFinished(() => client.close());
    return client;
  }

  test.each(["merged", "mounted"])("is routed, limited and refused by its body alone: %s", async (way) => {
    const sql = {
      url: (await served(shop("us"))).url,
      routes: [{ when: { "Mcp-Param-Region": "eu-*" }, url: (await served(shop("eu"))).url }],
      tools: { deny: ["write_*"] },
      rateLimit: { per: "Mcp-Param-Tenant", requests: 1, seconds: 60 },
    };
    const { url, at } = await gatewayOf({ sql });
    const [client, prefix] = way === "merged" ? [await connect(url), "sql__"] : [await connect(at("sql")), ""];
    const call = (name, args) => client.callTool({ name: prefix + name, arguments: args }).then(textOf);
    expect(await call("who", { region: "us-1", tenant: 1 })).toBe("us");
    expect(await call("who", { region: "eu-1", tenant: 2 })).toBe("eu");
    await expect(call("who", { tenant: 1 })).rejects.toThrow("rateLimit");
    await expect(call("write_file")).rejects.toThrow("Unknown tool");
    expect(namesOf((await client.listTools()).tools)).toEqual([`${prefix}who`]);
  });

  test("is asked questions, hears changes, and keeps its session over a reload", async () => {
    const server = shop("a");
    server.tool("ask", {}, async (_args, ctx) => (await ctx.ask("n", "Name?", z.object({ name: z.string() }))).name);
    const a = { url: (await served(server)).url };
    const { url, gateway } = await gatewayOf({ a });
    const client = await connect(url);
    const heard = new Set();
    client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "Ada" } }));
    client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => void heard.add(params.uri));
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => void heard.add("tools"));
    expect(textOf(await client.callTool({ name: "a__ask" }))).toBe("Ada");
    const [{ uri }] = (await client.listResources()).resources;
    await client.subscribeResource({ uri });
    await until(() => server.resourceUpdated("file:///notes").then(() => heard.has(uri)));
    heard.clear();
    await gateway.reload({ mcpServers: { a, b: shop("b") } });
    await until(() => heard.has("tools"));
    expect(textOf(await client.callTool({ name: "b__who" }))).toBe("b");
  });
});

test("the reference stdio server's lists, resources and questions work through the merge", async () => {
  const { url } = await gatewayOf({ all: EVERYTHING, b: shop("b") }, { listWaitMs: 25_000 });
  const onSample = () => ({ role: "assistant", model: "m", content: { type: "text", text: "sampled" } });
  const client = clientOf(url, { onSample });
  expect(namesOf(await client.listTools())).toEqual(expect.arrayContaining(["all__echo", "b__who"]));
  const { content } = await client.callTool("all__get-resource-links", { count: 1 });
  const { uri } = content.find(({ type }) => type === "resource_link");
  expect((await client.readResource(uri)).contents[0].uri).toBe(uri);
  expect(textOf(await client.callTool("all__trigger-sampling-request", { prompt: "Hello" }))).toContain("sampled");
});
