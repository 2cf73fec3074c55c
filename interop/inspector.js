// The official Inspector's command line against our server, in both of its eras.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { join } from "node:path";
import { createListener } from "mcp-millrace/node";
import { TOOLS } from "../test/matrix/contract.js";
import { createFixture } from "../test/matrix/servers/millrace.js";
import { here, installNode24, installPackages, run } from "./install.js";
import { checkWith } from "./outcomes.js";

const REVISIONS = { legacy: "2025-11-25", modern: "2026-07-28" };

const CHECKS = {
  async list({ inspect }) {
    const { tools } = await inspect("--method", "tools/list");
    assert.deepEqual(tools.map(({ name }) => name).sort(), Object.keys(TOOLS).sort());
  },
  async call({ inspect }) {
    const { content } = await inspect("--method", "tools/call", "--tool-name", "locate", "--tool-arg", "region=Zürich");
    assert.deepEqual(content, [{ type: "text", text: "Zürich" }]);
  },
  revision: async ({ era, revisions }) => assert.deepEqual([...revisions], [REVISIONS[era]]),
};

/** Serves the fixture in this process, so as to see which revision the Inspector's requests name. */
async function connect([node, modules], era) {
  const revisions = new Set();
  const server = createServer(createListener(createFixture()));
  server.on(
    "request",
    ({ headers }) => headers["mcp-protocol-version"] && revisions.add(headers["mcp-protocol-version"]),
  );
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  const command = [join(modules, ".bin", "mcp-inspector"), "--cli", "--server-url", url, "--protocol-era", era];
  // It keeps a catalogue in the home folder.
  const options = { env: { ...process.env, HOME: here("build", "inspector-home") }, timeout: 60_000 };
  return {
    era,
    revisions,
    inspect: async (...args) => JSON.parse(await run(node, [...command, ...args], options)),
    close: () => server.close().closeAllConnections(),
  };
}

export const inspector = {
  install: () => Promise.all([installNode24(), installPackages(here("inspector"))]),
  async run(installed, record) {
    const names = Object.keys(CHECKS);
    for (const era of Object.keys(REVISIONS)) {
      await record(`Inspector 2.12 in its ${era} era → our server`, names, () =>
        checkWith(() => connect(installed, era), names, CHECKS),
      );
    }
  },
};
