import { spawnSync } from "node:child_process";
import { createClient } from "mcp-millrace/client";
import { expect, onTestFinished, test } from "vitest";
import { startExample } from "./start.js";
import { describeRuntime } from "./suite.js";

const start = (name) => startExample([process.execPath, `examples/${name}.js`]);

describeRuntime("Express", () => start("express"));
describeRuntime("Hono", () => start("hono"));

test.each(["modern", "legacy"])("a %s host finds the MCP App's page through its tool", async (protocol) => {
  const running = await start("express");
  const client = createClient(running.url, { protocol });
  onTestFinished(() => client.close().finally(running.stop));

  expect((await client.discover()).capabilities.extensions).toHaveProperty(["io.modelcontextprotocol/ui"]);
  const uri = (await client.listTools()).find(({ name }) => name === "panel")._meta.ui.resourceUri;
  expect(uri).toMatch(/^ui:\/\//);
  expect((await client.readResource(uri)).contents).toEqual([
    { uri, mimeType: "text/html;profile=mcp-app", text: expect.stringContaining("<!doctype html>") },
  ]);
});

test("npm start on a port that is taken says so in one line", async () => {
  const first = await start("start");
  onTestFinished(() => first.stop());
  const { port } = new URL(first.url);
  const options = { env: { ...process.env, PORT: port }, encoding: "utf8", timeout: 50_000 };
  expect(spawnSync(process.execPath, ["examples/start.js"], options)).toMatchObject({
    status: 1,
    stderr: `Port ${port} is in use. Set PORT to another, or to 0 for any free one.\n`,
  });
});
