// Three `millrace serve` processes, each with a 2025 stdio child, behind the manual's nginx, with no affinity.
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { call, cancel, createFixture, eventIds, next, request, session, textOf } from "../inbound/fixture.ts";
import { HTTP_CALLERS } from "../matrix/callers.js";
import { NOTE } from "../matrix/contract.js";
import { FEATURES } from "../matrix/features.js";
import { CLI, fixture, startServer } from "../matrix/processes.js";
import { needs } from "../support/needs.ts";
import { modern, open, rpc, served } from "../support/wire.ts";
import { startNginx } from "./nginx.ts";
import { freePort, SECRET, startRedis } from "./redis-server.ts";

const LOOPS = 4;
const MAX_CALLS = 20_000;

/** Calls in a few loops until stopped. `more(n)` waits for n further calls to end. */
function underLoad(send) {
  const failures = [];
  let count = 0;
  let isStopped = false;
  const loops = Array.from({ length: LOOPS }, async () => {
    for (; !isStopped && count < MAX_CALLS; count++) {
      const tag = crypto.randomUUID();
      const reply = await send(tag);
      if (reply.status !== 200 || textOf(reply) !== tag) failures.push(reply.status);
      // Leaves the machine to the replicas that are starting.
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  });
  onTestFinished(() => {
    isStopped = true;
  });
  return {
    async more(calls) {
      const target = count + calls;
      await expect.poll(() => count).toBeGreaterThanOrEqual(target);
    },
    async stop() {
      isStopped = true;
      await Promise.all(loops);
      return failures;
    },
  };
}

function isRefused(port) {
  const socket = connectTcp(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => false,
      ({ code }) => code === "ECONNREFUSED",
    )
    .finally(() => socket.destroy());
}

describe.runIf(needs("redis-server", "nginx"))("three replicas", { timeout: 120_000 }, () => {
  const replicas = [];
  const ports = [];
  let redis;
  let nginx;

  async function start(index) {
    const flags = ["--port", `${ports[index]}`, "--redis", redis.url, "--caller-roots", "--keep-alive-ms", "1000"];
    const child = [process.execPath, ...fixture("official-legacy", "stdio")];
    replicas[index] = await startServer(process.execPath, [CLI, "serve", ...flags, "--", ...child]);
    await rpc(replicas[index].url, "tools/list");
  }

  const plainCall = (tag) => rpc(nginx.url, "tools/call", { name: "echo", arguments: { tag } });

  beforeAll(async () => {
    vi.stubEnv("MILLRACE_SECRET", SECRET);
    redis = await startRedis("--appendonly", "yes", "--appendfsync", "always");
    while (ports.length < 3) ports.push(await freePort());
    await Promise.all([0, 1, 2].map(start));
    nginx = await startNginx(ports);
  }, 120_000);

  afterAll(async () => {
    await nginx?.stop();
    await Promise.all(replicas.map(({ stop }) => stop()));
    await redis?.stop();
    vi.unstubAllEnvs();
  });

  describe.each(Object.keys(HTTP_CALLERS))("serve a %s caller", (name) => {
    let caller;
    beforeAll(async () => {
      caller = await HTTP_CALLERS[name](nginx);
    });
    afterAll(() => caller.close());
    test.each(Object.keys(FEATURES))("%s", (feature) => FEATURES[feature](caller));
  });

  test("killing one under load fails only the calls that it held, and its sessions go on", async () => {
    let url = replicas[0].url;
    const caller = await session(() => url);
    await caller.post(request(1, "resources/subscribe", { uri: NOTE }));
    const changes = await caller.get();
    const hang = (id, at) => caller.start(call(id, "hang", { tag: id }, { progressToken: id }), at);
    const [doomed, spared] = [await hang("doomed", url), await hang("spared", replicas[1].url)];
    url = nginx.url;
    const loads = [underLoad(plainCall), underLoad((tag) => caller.post(call(tag, "echo", { tag })))];
    await Promise.all(loads.map((load) => load.more(30)));

    await replicas[0].stop("SIGKILL");
    await Promise.all(loads.map((load) => load.more(100)));
    for (const load of loads) {
      // Each loop had at most one call there.
      const failures = await load.stop();
      expect(failures.length).toBeLessThanOrEqual(LOOPS);
      expect(failures.filter((status) => status !== 502)).toEqual([]);
    }
    const resumed = await caller.get(eventIds(doomed).at(-1));
    await resumed.ended;
    expect(resumed.messages.at(-1)).toMatchObject({ id: "doomed", error: { code: -31001 } });
    expect(spared.response.complete).toBe(false);
    await caller.post(cancel("spared"));
    await spared.ended;
    await changes.ended;
    const reopened = await caller.get();
    await caller.post(call(2, "touch", { tag: "t" }));
    await next(reopened, ({ params }) => params?.uri === NOTE);
    await start(0);
  });

  test("a rolling restart fails no plain call, of either generation", async () => {
    const caller = await session(nginx.url);
    const loads = [underLoad(plainCall), underLoad((tag) => caller.post(call(tag, "echo", { tag })))];
    for (const index of [0, 1, 2]) {
      // The kernel resets a connection made in the instant that a port closes, so the manual has the balancer send
      // none just then. Calls in flight, and all that come while the replica drains and restarts, are ours to get right.
      let stopped;
      await nginx.whilePaused(async () => {
        stopped = replicas[index].stop();
        await expect.poll(() => isRefused(ports[index]), { interval: 10 }).toBe(true);
      });
      await stopped;
      await start(index);
      await Promise.all(loads.map((load) => load.more(30)));
    }
    expect(await Promise.all(loads.map((load) => load.stop()))).toEqual([[], []]);
  });

  test("Redis is killed and restarted, and everything recovers", async () => {
    const caller = await session(nginx.url);
    const listener = await open(
      nginx.url,
      modern("subscriptions/listen", { notifications: { toolsListChanged: true } }),
    );
    onTestFinished(() => void listener.close());
    const load = underLoad(plainCall);
    await redis.kill();
    await load.more(30);
    expect((await caller.post(request(1, "ping"))).status).toBe(503);
    await redis.start();
    await next(listener, ({ method }) => method === "notifications/tools/list_changed");
    for (const { output } of replicas) await expect.poll(output).toContain("Redis is back");
    expect(await load.stop()).toEqual([]);
    expect((await caller.post(request(2, "ping"))).status).toBe(200);
    for (const connect of Object.values(HTTP_CALLERS)) {
      const fresh = await connect(nginx);
      for (const feature of ["two questions", "resource update"]) await FEATURES[feature](fresh);
      await fresh.close();
    }
  });
});

test.runIf(needs("nginx"))("a call that is silent for longer than nginx waits still gets its result", async () => {
  const server = createFixture();
  const running = await served(server, { streamAfterMs: 100, keepAliveMs: 200 });
  const nginx = await startNginx([new URL(running.url).port], "proxy_read_timeout 2s;");
  onTestFinished(nginx.stop);
  const replies = await Promise.all([
    open(nginx.url, modern("tools/call", { name: "hold", arguments: { tag: "modern", quiet: true } })),
    (await session(nginx.url)).start(call(1, "hold", { tag: "legacy", quiet: true })),
  ]);
  for (const reply of replies) await expect.poll(() => reply.text.split(": keep-alive").length).toBeGreaterThan(16);
  for (const tag of ["modern", "legacy"]) (await server.heldCall(tag)).finish(tag);
  await Promise.all(replies.map(({ ended }) => ended));
  expect(replies.map(textOf)).toEqual(["modern", "legacy"]);
});
