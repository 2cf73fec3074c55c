// What must hold wherever examples/kettle.js is served. The callers are the official clients.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { HTTP_CALLERS } from "../matrix/callers.js";
import { modern, send } from "../support/wire.js";

const MODERN = "2026 HTTP";
const STATE = "kettle://state";

/**
 * `start` gives `{ url, output(), stop() }`. Without `sessions`, a legacy caller gets calls and progress alone.
 * A runtime without `watchesSockets` learns of a disconnect only when it next writes.
 */
export function describeRuntime(name, start, { sessions = true, watchesSockets = true } = {}) {
  describe(name, () => {
    let running;
    beforeAll(async () => {
      running = await start();
    });
    afterAll(() => running?.stop());

    describe.each(sessions ? Object.keys(HTTP_CALLERS) : [MODERN, "2025 HTTP"])("%s", (generation) => {
      async function connect() {
        const caller = await HTTP_CALLERS[generation](running);
        onTestFinished(() => caller.close());
        return caller;
      }
      testCalls(connect);
      const cancellable = watchesSockets || generation !== MODERN ? ["streaming", "quiet"] : ["streaming"];
      if (sessions || generation === MODERN) testConversations(connect, cancellable);
    });

    test("a call of 2 MB is served", async () => {
      const request = modern("tools/call", { name: "look", arguments: { padding: "é".repeat(1_000_000) } });
      expect((await send(running.url, request)).messages[0].result.content[0].text).toBe("off");
    });

    test("a page of another origin is refused", async () => {
      const { headers, body } = modern("tools/list");
      const reply = await send(running.url, { headers: { ...headers, origin: "https://other.example" }, body });
      expect(reply.status).toBe(403);
    });

    test("the runtime has had nothing to complain of", () => {
      expect(running.output().replace(running.url, "").trim()).toBe("");
    });
  });
}

function testCalls(connect) {
  test("progress arrives in order, while the call runs", async () => {
    const caller = await connect();
    const steps = [];
    const onProgress = ({ progress }) => steps.push(progress);
    expect(await caller.call("boil", { seconds: 0.3 }, { onProgress })).toBe("Boiled");
    expect(steps).toEqual([1, 2, 3]);
  });
}

function testConversations(connect, cancellable) {
  test.each(cancellable)("cancelling a %s call stops its handler", async (kind) => {
    const caller = await connect();
    const stop = new AbortController();
    const steps = [];
    const onProgress = kind === "streaming" ? ({ progress }) => steps.push(progress) : undefined;
    const failure = caller.call("boil", { seconds: 60 }, { signal: stop.signal, onProgress }).catch((error) => error);
    await expect.poll(() => caller.call("look")).toBe("on");
    if (onProgress) await expect.poll(() => steps.length).toBeGreaterThan(1);
    stop.abort();
    expect(await failure).toBeInstanceOf(Error);
    // Sooner than a keep-alive could reveal that the caller has gone.
    await expect.poll(() => caller.call("look"), { timeout: 8000 }).toBe("off");
  });

  test("a question reaches the caller, and its answer the handler", async () => {
    const caller = await connect();
    expect(await caller.call("pour")).toBe("Poured re Which tea?");
    expect(caller.seen.questions).toEqual(["Which tea?"]);
  });

  test("a listener hears of each change that another request makes", async () => {
    const [listener, caller] = [await connect(), await connect()];
    await listener.watchResource(STATE);
    for (const changes of [2, 4]) {
      await caller.call("boil", { seconds: 0.3 });
      await expect.poll(() => listener.seen.updates, { timeout: 8000 }).toEqual(Array(changes).fill(STATE));
    }
  });
}
