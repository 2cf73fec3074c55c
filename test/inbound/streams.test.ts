import { customAuth } from "mcp-millrace/auth";
import { expect, test } from "vitest";
import { overMemoryAndRedis } from "../redis/backends.ts";
import {
  aboutToDrain,
  accept,
  as,
  call,
  cancel,
  eventIds,
  next,
  replicas,
  request,
  session,
  sseSession,
  textOf,
  twoUsers,
} from "./fixture.ts";

const updates = (stream) => stream.messages.flatMap(({ params }) => params?.uri ?? []);
const logs = (stream) => stream.messages.flatMap(({ params }) => params?.data ?? []);
const subscribe = (uri) => request(uri, "resources/subscribe", { uri });

overMemoryAndRedis((share) => {
  test("a 2025-11-25 stream opens with an id, empty data and retry; an older one has no empty event", async () => {
    const { url } = await replicas(share);
    const [newer, older] = [await session(url), await session(url, { version: "2025-06-18" })];
    expect((await newer.post(call(1, "chatter"))).text).toMatch(/^id: \S+\nretry: 1000\ndata: \n\n/);
    expect((await older.post(call(1, "chatter"))).text).toMatch(/^(id: \S+\nevent: message\ndata: \{.*\n\n){3}$/);
  });

  test("a broken stream resumes with what it missed, and then follows the call", async () => {
    const { url, heldCall } = await replicas(share);
    const caller = await session(url);
    const broken = await caller.start(call(7, "hold", { tag: "t" }));
    await next(broken, () => true);
    broken.close();
    const { ctx, finish } = await heldCall("t");
    await ctx.log("info", "missed");
    const resumed = await caller.get(eventIds(broken).at(-1));
    await next(resumed, () => true);
    await ctx.log("info", "live");
    finish("done");
    await resumed.ended;
    expect([logs(resumed), resumed.messages.at(-1).id, textOf(resumed)]).toEqual([["missed", "live"], 7, "done"]);

    const again = await caller.get(eventIds(broken)[0]);
    await again.ended;
    expect(again.messages).toEqual([...broken.messages, ...resumed.messages]);
    expect((await caller.get(eventIds(resumed).at(-1))).status).toBe(204);
    const stranger = await (await session(url)).get(eventIds(broken)[0]);
    await stranger.ended;
    expect([logs(stranger), stranger.error.code]).toEqual([[], -31001]);
  });

  test("resuming takes a stream over from a connection that still looks open, with its question", async () => {
    const caller = await session((await replicas(share)).url);
    const first = await caller.start(call(1, "greet"));
    await next(first, () => true);
    const resumed = await caller.get(eventIds(first)[0]);
    await first.ended;
    await caller.post(accept((await next(resumed, () => true)).id, { name: "Ada" }));
    await resumed.ended;
    expect(textOf(resumed)).toBe("Hello Ada");
  });

  test("the buffer for resumption is bounded, and always holds the result", async () => {
    const { url, heldCall } = await replicas(share, { maxReplayBytes: 500 });
    const caller = await session(url);
    const reply = await caller.start(call(1, "hold", { tag: "t" }));
    const { ctx, finish } = await heldCall("t");
    for (let index = 0; index < 100; index++) await ctx.log("info", index);
    finish("x".repeat(2000));
    await reply.ended;
    await caller.post(request(2, "ping"));
    const resumed = await caller.get(eventIds(reply)[0]);
    await resumed.ended;
    expect(resumed.messages).toEqual([reply.messages.at(-1)]);
  });

  test("a caller that resumes a cancelled call is told to stop", async () => {
    const caller = await session((await replicas(share)).url);
    const reply = await caller.start(call(1, "hold", { tag: "t" }));
    await caller.post(cancel(1));
    await reply.ended;
    await expect.poll(async () => (await caller.get(eventIds(reply).at(-1))).status).toBe(204);
  });

  test("a subscription holds from its answer on, and ends with unsubscribe", async () => {
    const { url, server } = await replicas(share, { maxSubscriptions: 2 });
    const caller = await session(url);
    await caller.post(subscribe("test://a"));
    const stream = await caller.get();
    await server.resourceUpdated("test://a");
    await caller.post(subscribe("test://b"));
    expect((await caller.post(subscribe("test://c"))).error.message).toContain("maxSubscriptions");
    await caller.post(request(1, "resources/unsubscribe", { uri: "test://a" }));
    for (const uri of ["test://a", "test://b"]) await server.resourceUpdated(uri);
    server.tool("new", {}, () => "");
    const change = await next(stream, ({ method }) => method === "notifications/tools/list_changed");
    expect(change).toEqual({ jsonrpc: "2.0", method: "notifications/tools/list_changed" });
    expect(updates(stream)).toEqual(["test://a", "test://b"]);
  });

  test("of two GET streams the newer speaks, and the older again once it is alone", async () => {
    const { url, server } = await replicas(share);
    const caller = await session(url);
    for (const uri of ["test://a", "test://b"]) await caller.post(subscribe(uri));
    const [older, newer] = [await caller.get(), await caller.get()];
    await server.resourceUpdated("test://a");
    await next(newer, () => true);
    newer.close();
    await expect.poll(() => server.resourceUpdated("test://b").then(() => updates(older))).toContain("test://b");
    expect([updates(newer), updates(older).includes("test://a")]).toEqual([["test://a"], false]);
  });

  test("a resumed GET stream tells of all that may have changed meanwhile", async () => {
    const caller = await session((await replicas(share)).url);
    await caller.post(subscribe("test://a"));
    const first = await caller.get();
    await expect.poll(() => eventIds(first)).toHaveLength(1);
    first.close();
    const resumed = await caller.get(eventIds(first)[0]);
    await expect.poll(() => resumed.messages).toHaveLength(3);
    expect(updates(resumed)).toEqual(["test://a"]);
  });

  test("GET streams count as listeners, and end when their token expires", async () => {
    const auth = customAuth(() => ({ issuer: "test", subject: "ann", expiresAt: Date.now() + 1500 }));
    const { url } = await replicas(share, { auth, maxListeners: 2, keepAliveMs: 100 }, 1);
    const caller = await session(url, { headers: as("ann") });
    const streams = [await caller.get(), (await sseSession(url, { headers: as("ann") })).stream];
    expect((await caller.get()).status).toBe(503);
    await Promise.all(streams.map(({ ended }) => ended));
    expect(streams[0].text).toContain(": keep-alive");
    expect((await caller.get()).status).toBe(200);
  });

  test("HTTP+SSE carries everything on its stream, whose end is the session's", async () => {
    const { url, heldCall, released } = await replicas(share);
    const caller = await sseSession(url, { version: "2025-11-25" });
    const greeting = caller.ask(call(1, "greet"));
    const question = await next(caller.stream, ({ method }) => method === "elicitation/create");
    await caller.post(accept(question.id, { name: "Ada" }));
    expect(textOf(await greeting)).toBe("Hello Ada");
    await caller.post(call(2, "hold", { tag: "t" }));
    const { ctx } = await heldCall("t");
    caller.stream.close();
    await expect.poll(() => [ctx.signal.aborted, released.length]).toEqual([true, 1]);
    for (const id of [3, 4]) await expect.poll(async () => (await caller.post(request(id, "ping"))).status).toBe(404);
  });

  test("HTTP+SSE refuses a stranger, bad input and a weak token with their statuses, on any replica", async () => {
    const caller = await sseSession((await replicas(share, { auth: twoUsers() })).url, { headers: as("ann") });
    for (const _replica of [0, 1]) {
      expect((await caller.post(request(1, "ping"), as("bob"))).status).toBe(404);
      expect((await caller.post({ id: 1 })).status).toBe(400);
      const refused = await caller.post(call(1, "admin"));
      expect([refused.status, refused.headers["www-authenticate"]]).toEqual([
        403,
        expect.stringContaining('scope="admin"'),
      ]);
    }
    expect((await caller.ask(request(2, "no/such"))).error.code).toBe(-32601);
    expect(caller.stream.messages).toHaveLength(2);
  });

  test("a draining HTTP+SSE stream stays for its running calls", async () => {
    const { url, close, heldCall } = await aboutToDrain(share);
    const caller = await sseSession(url);
    const answer = caller.ask(call(1, "hold", { tag: "t" }));
    const { finish } = await heldCall("t");
    const closed = close();
    await expect.poll(async () => (await caller.post(request(2, "ping"))).status).toBe(503);
    finish("done");
    expect(textOf(await answer)).toBe("done");
    await Promise.all([caller.stream.ended, closed]);
  });
});
