import { execFileSync } from "node:child_process";
import { describe, expect, onTestFinished, test } from "vitest";
import { needs } from "../support/needs.js";
import { HTTP_CALLERS, STDIO_CALLERS } from "./callers.js";
import { FEATURES } from "./features.js";
import { startTarget } from "./targets.js";
import { until } from "./until.js";

const SLOW = { timeout: 120_000 };

async function freshBridge(server, ...flags) {
  const target = await startTarget(server, ...flags);
  onTestFinished(() => target.stop());
  return target.served;
}

/** Callers of each HTTP generation in turn. All count their request ids and progress tokens from the same start. */
function httpCallers(count, bridge) {
  const kinds = Object.values(HTTP_CALLERS);
  return Array.from({ length: count }, (_, index) => kinds[index % kinds.length](bridge));
}

describe("50 callers at once on a fresh bridge", () => {
  test.each(["stdio 2025", "2024 SSE", "2025 HTTP", "stdio 2026"])(
    "each gets only its own results, progress and questions from a %s server",
    SLOW,
    async (server) => {
      const bridge = await freshBridge(server);
      const hosts = Object.values(STDIO_CALLERS).map((connect) => connect(bridge));
      const callers = await Promise.all([...hosts, ...httpCallers(50 - hosts.length, bridge)]);
      onTestFinished(() => Promise.all(callers.map((caller) => caller.close())));

      // Each check compares all that its caller was told with values that are the caller's alone.
      const features = ["two questions", "progress", "call", "sampling"];
      await Promise.all(callers.flatMap((caller) => features.map((feature) => FEATURES[feature](caller))));
      for (const { seen } of callers) expect(seen).toMatchObject({ questions: [], prompts: [], strayProgress: [] });
    },
  );
});

/** The processes that run a fixture server, zombies aside. */
function fixtureProcesses() {
  const lines = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" }).split("\n");
  return lines
    .filter((line) => line.includes("servers/main.js"))
    .map((line) => line.trim().split(/\s+/, 2).map(Number))
    .map(([pid, parent]) => ({ pid, parent }));
}

describe.runIf(needs("ps"))("a bridge's children", () => {
  test("after 200 callers have left without a word one remains, and after we exit none", SLOW, async () => {
    // A 2025 caller's call outlives its connection, so the bridge drains for as long as it may.
    const bridge = await freshBridge("stdio 2025", "--drain-ms", "200");
    const children = () => fixtureProcesses().filter(({ parent }) => parent === bridge.pid);
    const callers = await Promise.all(httpCallers(200, bridge));
    await Promise.all(callers.map(FEATURES.call));
    const [child] = children();

    // One of each generation leaves in mid-call. Closing these clients drops their connections, and sends no DELETE.
    for (const caller of callers.slice(0, 3)) {
      await new Promise((onProgress, reject) => caller.call("hang", { tag: "left" }, { onProgress }).catch(reject));
    }
    await Promise.all(callers.map((caller) => caller.close()));

    const latecomer = await HTTP_CALLERS["2026 HTTP"](bridge);
    await FEATURES.call(latecomer);
    await latecomer.close();
    expect(children()).toEqual([child]);

    await bridge.stop();
    expect(fixtureProcesses().map(({ pid }) => pid)).not.toContain(child.pid);
  });

  test("none outlives a bridge that is killed", async () => {
    const bridge = await freshBridge("stdio 2025");
    const caller = await HTTP_CALLERS["2026 HTTP"](bridge);
    await FEATURES.call(caller);
    await caller.close();
    const child = fixtureProcesses().find(({ parent }) => parent === bridge.pid);

    await bridge.stop("SIGKILL");
    await until("the child to end", () => fixtureProcesses().every(({ pid }) => pid !== child.pid));
  });
});
