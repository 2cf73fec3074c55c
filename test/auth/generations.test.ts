// Authorization as callers of each generation meet it.
import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { UnsecuredJWT } from "jose";
import { jwtAuth } from "mcp-millrace/auth";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { modern, open, recordingLogger, rpc, send, served } from "../support/wire.js";
import { createKey, startIssuer } from "./issuer.js";
import { bearer, createWorld, notesServer, textOf } from "./setup.js";

const INITIALIZE = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "old", version: "1" } };

function legacy(method, params, headers) {
  const types = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  return { body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }), headers: { ...types, ...headers } };
}

async function protect(server = notesServer()) {
  const issuer = await startIssuer();
  const logger = recordingLogger();
  const { url } = await served(server, { auth: jwtAuth({ issuer: issuer.url, logger }), logger });
  const as = async (sub, claims) => bearer(await issuer.sign({ aud: url, sub, ...claims })).headers;
  return { issuer, url, logger, as };
}

async function openSession(url, headers) {
  const reply = await send(url, legacy("initialize", INITIALIZE, headers));
  return { "mcp-session-id": reply.headers["mcp-session-id"], "mcp-protocol-version": "2025-11-25" };
}

async function openSse(url, headers) {
  const stream = await open(new URL("sse", url), {
    method: "GET",
    headers: { accept: "text/event-stream", ...headers },
  });
  onTestFinished(stream.close);
  const [, path] = await vi.waitUntil(() => /event: ?endpoint\ndata: ?(.*)\n/.exec(stream.text), 10_000);
  return { stream, messagesUrl: new URL(path, url) };
}

const openGet = (url, headers) => open(url, { method: "GET", headers: { accept: "text/event-stream", ...headers } });

test("bad tokens get 401 on every route of every generation, and appear nowhere", async () => {
  const { issuer, url, logger, as } = await protect();
  const session = await openSession(url, await as("alice"));
  const { messagesUrl } = await openSse(url, await as("alice"));
  const routes = {
    call: (headers) => open(url, modern("tools/list", {}, { headers })),
    listen: (headers) => open(url, modern("subscriptions/listen", { notifications: {} }, { headers })),
    initialize: (headers) => open(url, legacy("initialize", INITIALIZE, headers)),
    sessionless: (headers) => open(url, legacy("tools/list", {}, headers)),
    inSession: (headers) => open(url, legacy("tools/list", {}, { ...session, ...headers })),
    get: (headers) => openGet(url, { ...session, ...headers }),
    sse: (headers) => openGet(new URL("sse", url), headers),
    messages: (headers) => open(messagesUrl, legacy("initialize", INITIALIZE, headers)),
    delete: (headers) => open(url, { method: "DELETE", headers: { ...session, ...headers } }),
  };
  const claims = { iss: issuer.url, sub: "alice", aud: url, exp: Math.floor(Date.now() / 1000) + 60 };
  const tokens = [
    await issuer.sign({ ...claims, exp: claims.exp - 61 }),
    new UnsecuredJWT(claims).encode(),
    await issuer.sign(claims, { ...(await createKey()), kid: issuer.keys[0].kid }),
    await issuer.sign({ ...claims, aud: "https://other.example/mcp" }),
  ];
  for (const [route, request] of Object.entries(routes)) {
    expect([route, (await request({})).status]).toEqual([route, 401]);
    for (const token of tokens) {
      const reply = await request(bearer(token).headers);
      expect([route, reply.status]).toEqual([route, 401]);
      await reply.ended;
      expect(JSON.stringify([reply.headers, reply.text, logger.lines])).not.toContain(token);
    }
    const admitted = await request(await as("alice"));
    admitted.close();
    expect([route, admitted.status < 300]).toEqual([route, true]);
  }
});

describe("what belongs to one user is nothing to another, and survives a new token", () => {
  test("a session", async () => {
    const { url, as } = await protect();
    const session = await openSession(url, await as("alice"));
    const theirs = { ...session, ...(await as("mallory")) };
    expect((await send(url, legacy("tools/list", {}, theirs))).status).toBe(404);
    expect((await openGet(url, theirs)).status).toBe(404);
    expect((await send(url, { method: "DELETE", headers: theirs })).status).toBe(404);
    expect((await send(url, legacy("tools/list", {}, { ...session, ...(await as("alice")) }))).status).toBe(200);
  });

  test("an HTTP+SSE session", async () => {
    const { url, as } = await protect();
    const { messagesUrl } = await openSse(url, await as("alice"));
    expect((await send(messagesUrl, legacy("initialize", INITIALIZE, await as("mallory")))).status).toBe(404);
    expect((await send(messagesUrl, legacy("initialize", INITIALIZE, await as("alice")))).status).toBe(202);
  });

  test("requestState", async () => {
    const { url, as } = await protect();
    const greet = async (who, params) =>
      rpc(
        url,
        "tools/call",
        { name: "greet", ...params },
        { capabilities: { elicitation: {} }, headers: await as(who) },
      );
    const { requestState } = (await greet("alice")).result;
    const retry = { requestState, inputResponses: { name: { action: "accept", content: { name: "Al" } } } };
    expect((await greet("mallory", retry)).error).toMatchObject({
      code: -32602,
      message: expect.stringMatching(/another/),
    });
    expect((await greet("alice", retry)).result.content[0].text).toBe("Hello, Al");
  });
});

test("streams end when their token expires, while a running call finishes", async () => {
  const server = notesServer();
  let finish;
  server.tool("slow", {}, () => new Promise((resolve) => (finish = resolve)));
  const { url, as } = await protect(server);
  const session = await openSession(url, await as("alice"));
  const headers = await as("alice", { exp: Math.ceil(Date.now() / 1000) + 2 });
  const call = rpc(url, "tools/call", { name: "slow" }, { headers });
  const streams = await Promise.all([
    open(url, modern("subscriptions/listen", { notifications: { toolsListChanged: true } }, { headers })),
    openGet(url, { ...session, ...headers }),
    openGet(new URL("sse", url), headers),
  ]);
  expect(streams.map(({ status }) => status)).toEqual([200, 200, 200]);
  await Promise.all(streams.map(({ ended }) => ended));
  finish("done");
  expect((await call).result.content[0].text).toBe("done");
});

test("our client listens again with a fresh token when its stream's token expires", async () => {
  const { issuer, client } = await createWorld();
  issuer.lifeSeconds = 2;
  const changes = client().listen({ toolsListChanged: true });
  await vi.waitUntil(() => issuer.issued.length > 0, 10_000);
  issuer.lifeSeconds = 600;
  // After a gap, a listener is told that anything may have changed.
  for await (const _change of changes) break;
  expect(issuer.sent("/token").map(({ form }) => form.grant_type)).toEqual(["authorization_code", "refresh_token"]);
});

test.each([
  ["2025-11-25", "mcp"],
  ["sse", "sse"],
])("our client signs in, refreshes and steps up with protocol %s", async (protocol, leaf) => {
  const world = await createWorld();
  world.url = new URL(leaf, world.url).href;
  const client = world.client({}, { protocol });
  expect(await textOf(client.callTool("whoami"))).toBe("alice");
  world.revokeAll();
  expect(await textOf(client.callTool("erase"))).toBe("erased");
  expect(world.issuer.sent("/authorize").map(({ form }) => form.scope)).toEqual(["read", "read write"]);
});

test.each([
  ["2026-07-28", StreamableHTTPClientTransport, "mcp", { versionNegotiation: { mode: { pin: "2026-07-28" } } }],
  ["2025-11-25", StreamableHTTPClientTransport, "mcp", {}],
  ["HTTP+SSE", SSEClientTransport, "sse", {}],
])("the official client signs in to our server over %s", async (_name, Transport, leaf, options) => {
  const world = await createWorld({ response_types_supported: ["code"] });
  const saved = {};
  const slot = (name, save) => ({
    [name]: () => saved[name],
    [save]: (value) => void Object.assign(saved, { [name]: value }),
  });
  const redirectUrl = "http://127.0.0.1:1/never-visited";
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl] },
    ...slot("clientInformation", "saveClientInformation"),
    ...slot("tokens", "saveTokens"),
    ...slot("codeVerifier", "saveCodeVerifier"),
    ...slot("discoveryState", "saveDiscoveryState"),
    ...slot("page", "redirectToAuthorization"),
  };
  const transport = () => new Transport(new URL(leaf, world.url), { authProvider });
  const client = new Client({ name: "official", version: "2.6" }, options);

  const first = transport();
  await expect(client.connect(first)).rejects.toThrow(UnauthorizedError);
  const { headers } = await fetch(saved.page, { redirect: "manual" });
  await first.finishAuth(new URL(headers.get("location")).searchParams);
  await client.close();

  await client.connect(transport());
  onTestFinished(() => client.close());
  expect(await textOf(client.callTool({ name: "whoami" }))).toBe("alice");
  expect(saved.page.searchParams.get("scope")).toBe("read");
});
