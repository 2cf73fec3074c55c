import { expect, inject, test } from "vitest";
import { startExample } from "../test/runtimes/start.js";
import { describeRuntime } from "../test/runtimes/suite.js";
import { modern, open } from "../test/support/wire.js";
import { DENO, tool } from "./project.js";

const cwd = inject("project");
const ALLOWED = ["--allow-net=127.0.0.1", "--allow-env=PORT,MILLRACE_SECRET"];

describeRuntime("Fastify", () => startExample([process.execPath, "examples/fastify.js"], { cwd }));
describeRuntime("Bun", () => startExample([tool("bun"), "examples/bun.js"], { cwd }));
describeRuntime("Deno", () => startExample([...DENO, ...ALLOWED, "examples/deno.js"], { cwd }));

test("Fastify closes although a listener is connected, and gives it its result", async () => {
  const { url, stop } = await startExample([process.execPath, "examples/fastify.js"], { cwd });
  const listener = await open(url, modern("subscriptions/listen", { notifications: { toolsListChanged: true } }));
  expect(await stop("SIGTERM")).toBe(0);
  await listener.ended;
  expect(listener.result).toBeDefined();
});
