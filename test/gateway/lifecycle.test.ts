import { once } from "node:events";
import { createServer } from "node:http";
import { remote } from "mcp-millrace/client";
import { ErrorCode, McpError } from "mcp-millrace/server";
import { expect, onTestFinished, test } from "vitest";
import { rpc, send, served } from "../support/wire.js";
import {
  as,
  auth,
  CHILD,
  clientOf,
  configFile,
  gatewayOf,
  listening,
  namesOf,
  shop,
  textOf,
  until,
} from "./support.js";

const toolsAt = async (url) => namesOf((await rpc(url, "tools/list")).result.tools);
const health = async (url) => (await send(new URL("/healthz", url), { method: "GET" })).status;

test("a server that is down takes nothing with it, shows everywhere, and returns by itself", async () => {
  const first = await served(shop("a"));
  const { url, gateway, logger } = await gatewayOf({ a: { url: first.url }, b: shop("b", { ttlMs: 1000 }) });
  const stream = await listening(url, { toolsListChanged: true });
  await first.close();

  const { result } = await rpc(url, "tools/list");
  expect([namesOf(result.tools), result.ttlMs]).toEqual([["b__who", "b__write_file"], 0]);
  const call = await rpc(url, "tools/call", { name: "a__who" });
  expect([call.status, call.error.message]).toEqual([503, expect.stringContaining('Server "a"')]);
  expect(await gateway.status()).toMatchObject([
    { name: "a", state: "down", problem: expect.any(String) },
    { state: "up" },
  ]);
  expect((await rpc(url, "server/discover")).result._meta["millrace/servers"]).toEqual({ a: "down", b: "up" });
  expect(logger.lines).toContainEqual(expect.objectContaining({ level: "warn", server: "a" }));
  expect(await health(url)).toBe(200);

  await served(shop("a"), { port: Number(new URL(first.url).port) });
  await until(() => logger.lines.some(({ message }) => message === "A server is back"));
  await until(() => stream.messages.length > 1);
  expect(await toolsAt(url)).toHaveLength(4);
});

test("health fails only when no server works; a command that is missing is only down", async () => {
  const only = await served(shop("a"));
  const { url, gateway } = await gatewayOf({ a: { url: only.url }, typo: { command: "millrace-no-such-program" } });
  expect(await toolsAt(url)).toEqual(["a__who", "a__write_file"]);
  expect((await gateway.status())[1]).toMatchObject({ state: "down" });
  await only.close();
  await until(async () => (await health(url)) === 503);
});

test("a list waits for a slow start only so long, and listeners hear when it is over", async () => {
  const server = shop("slow");
  let start;
  const started = new Promise((resolve) => {
    start = resolve;
  });
  const slow = { handle: (call) => started.then(() => server.handle(call)) };
  const { url, gateway } = await gatewayOf({ slow, b: shop("b") }, { listWaitMs: 200 });
  expect(await toolsAt(url)).toEqual(["b__who", "b__write_file"]);
  expect((await gateway.status())[0].problem).toContain("listWaitMs");
  const stream = await listening(url, { toolsListChanged: true });
  start();
  await until(() => stream.messages.length > 1);
  await until(async () => (await toolsAt(url)).length === 4);
});

test("one list that hangs does not hide a server's others", async () => {
  const server = shop("a");
  const a = { handle: (call) => (call.method === "resources/list" ? new Promise(() => {}) : server.handle(call)) };
  const { url, gateway } = await gatewayOf({ a }, { listWaitMs: 200 });
  expect((await rpc(url, "resources/list")).result.resources).toEqual([]);
  await until(async () => (await gateway.status())[0].problem.startsWith("resources/list"));
  expect(await toolsAt(url)).toHaveLength(2);
});

test("a failure that one caller provokes does not hide a server from the others", async () => {
  const server = shop("a");
  const crash = () => Promise.reject(new McpError(ErrorCode.InternalError, "Crashed", { status: 500 }));
  const { url, logger } = await gatewayOf({
    a: { handle: (call) => (call.params.odd ? crash() : server.handle(call)) },
  });
  expect((await rpc(url, "tools/list", { odd: true })).result.tools).toEqual([]);
  expect(await toolsAt(url)).toHaveLength(2);
  expect(logger.lines.map(({ message }) => message)).toEqual(["A server was left out of a list"]);
});

test("a child that all share by the gateway's default is left out for all once it hangs", async () => {
  const hung = { command: process.execPath, args: ["-e", "process.stdin.resume()"] };
  const { url, logger } = await gatewayOf({ hung }, { auth, isolate: "shared", listWaitMs: 100 });
  const outages = () => logger.lines.filter(({ message }) => message.startsWith("A server is down"));
  await until(() => outages().length > 0);
  for (const who of ["ann", "bob"]) expect((await rpc(url, "tools/list", {}, as(who))).result.tools).toEqual([]);
  expect(outages()).toHaveLength(1);
});

test("an upstream's refusal of our credentials is a 502, and its token is ours alone", async () => {
  const upstream = await served(shop("a"), { auth });
  const good = { url: upstream.url, headers: { Authorization: "Bearer ann" } };
  const { url } = await gatewayOf({ good, bad: { url: upstream.url } }, { auth });
  const call = (name) => rpc(url, "tools/call", { name }, { headers: { authorization: "Bearer bob" } });
  expect((await call("good__who")).status).toBe(200);
  const refused = await call("bad__who");
  expect([refused.status, refused.headers["www-authenticate"]]).toEqual([502, undefined]);
});

test("a changed file is reloaded: calls finish, children and listeners stay, and a bad file changes nothing", async () => {
  const old = shop("old");
  let finish;
  old.tool("slow", {}, () => new Promise((resolve) => (finish = resolve)));
  const [before, after] = [await served(old), await served(shop("new"))];
  const file = configFile({ a: { url: before.url }, c: CHILD, gone: CHILD });
  const { url, at, logger } = await gatewayOf(file.path);
  const client = clientOf(url);
  const pidOf = async (name) => JSON.parse(textOf(await client.callTool(`${name}__self`))).pid;
  const [kept, dropped] = [await pidOf("c"), await pidOf("gone")];
  const streams = [
    await listening(url, { toolsListChanged: true }),
    await listening(at("a"), { toolsListChanged: true }),
  ];
  const running = client.callTool("a__slow");
  await until(() => finish);

  file.save({ a: { url: after.url, tools: { deny: ["write_*"] } }, c: { ...CHILD, tools: ["self"] } });
  await until(() => streams.every(({ text }) => text.includes("tools/list_changed")));
  expect(await toolsAt(url)).toEqual(["a__who", "c__self"]);
  expect(textOf(await client.callTool("a__who"))).toBe("new");
  expect(await pidOf("c")).toBe(kept);
  expect((await rpc(at("gone"), "tools/list")).status).toBe(404);
  await until(() => !isAlive(dropped));
  finish("finished");
  expect(textOf(await running)).toBe("finished");

  for (const [a, cause] of [
    [{ url: after.url, tools: { dney: [] } }, `${file.path}:1: mcpServers.a.tools.dney`],
    [{ url: after.url, headers: { "a b": "c" } }, "mcpServers.a: "],
  ]) {
    file.save({ a });
    await until(() => logger.lines.some(({ level, problem }) => level === "error" && problem.includes(cause)));
    expect(await toolsAt(url)).toEqual(["a__who", "c__self"]);
  }
  expect(streams.map(({ result }) => result)).toEqual([undefined, undefined]);
});

test("a question that a replaced legacy server left open is answered there, and only then is it stopped", async () => {
  const child = { command: process.execPath, args: ["test/outbound/fixtures/legacy-child.js"] };
  const { url, gateway } = await gatewayOf({ a: child, clock: CHILD });
  const call = (name, more?) =>
    rpc(url, "tools/call", { name, arguments: { asks: 2 }, ...more }, { capabilities: { elicitation: {} } });
  const answer = ({ result: { inputRequests, requestState } }) =>
    call("a__act", { requestState, inputResponses: { [Object.keys(inputRequests)[0]]: { action: "decline" } } });
  const clock = JSON.parse(textOf((await call("clock__self")).result)).pid;
  const asked = await call("a__act");
  await gateway.reload({ mcpServers: { a: { ...child, env: { CHANGED: "1" } } } });
  // The one that asked nothing shows when both would have been stopped.
  await until(() => !isAlive(clock));
  const { result } = await answer(await answer(asked));
  expect(result.structuredContent).toMatchObject({ runs: 1, answers: [{}, {}] });
  await until(() => !isAlive(result.structuredContent.pid));
});

test("one Service under two names fails under each, and is closed once, by its last use", async () => {
  const closed = [];
  const failing = (label) => ({
    handle: () => Promise.reject(new McpError(ErrorCode.Unavailable, "Out")),
    close: async () => void closed.push(label),
  });
  const [both, other] = [failing("both"), failing("other")];
  const { url, gateway, logger } = await gatewayOf({ a: both, b: both, other });
  const failureOf = async (name) => (await rpc(url, "tools/call", { name: `${name}__who` })).error.message;
  expect([await failureOf("a"), await failureOf("b")]).toEqual(['Server "a": Out', 'Server "b": Out']);
  expect(logger.lines).toContainEqual(expect.objectContaining({ level: "warn", server: "b" }));

  await gateway.reload({ mcpServers: { b: both, c: both } });
  expect(await failureOf("c")).toBe('Server "c": Out');
  await until(() => closed.length > 0);
  expect(closed).toEqual(["other"]);
  await gateway.close();
  expect(closed).toEqual(["other", "both"]);
});

test.each([
  ["upstream connect error or disconnect", 502],
  [JSON.stringify({ jsonrpc: "2.0", id: 1, error: { code: ErrorCode.Unavailable, message: "Draining" } }), 503],
])("an upstream's 503 stays one only if it says that the call did not run: %s", async (body, status) => {
  const proxy = createServer((_request, response) => response.writeHead(503).end(body)).listen(0, "127.0.0.1");
  onTestFinished(() => proxy.close().closeAllConnections());
  await once(proxy, "listening");
  const { url } = await gatewayOf({ a: { url: `http://127.0.0.1:${proxy.address().port}/mcp`, protocol: "modern" } });
  expect((await rpc(url, "prompts/get", { name: "a__greet" })).status).toBe(status);
});

test.each([404, 401, 403])("a URL that answers %i is unhealthy, alone and in a gateway", async (status) => {
  for (const body of ["<html>", '{"jsonrpc":"2.0","error":{"code":-32600,"message":"No"}}']) {
    const server = createServer((_request, response) => response.writeHead(status).end(body));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    const url = `http://127.0.0.1:${server.address().port}/mcp`;
    expect(await health((await served(remote(url))).url)).toBe(503);
    const gateway = await gatewayOf({ a: { url } });
    await until(async () => (await health(gateway.url)) === 503);
  }
});

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
