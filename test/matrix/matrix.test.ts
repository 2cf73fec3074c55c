import { stdio } from "mcp-millrace/node";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HTTP_CALLERS, STDIO_CALLERS } from "./callers.js";
import { FEATURES } from "./features.js";
import { connectOwn } from "./own-caller.js";
import { SERVERS, startTarget } from "./targets.js";

const REVISIONS = {
  "2026 HTTP": "2026-07-28",
  "2025 HTTP": "2025-11-25",
  // The transport is that of 2024, but `initialize` fixes the revision. interop/ has a client that speaks 2024-11-05.
  "2024 SSE": "2025-11-25",
  "stdio 2025": "2025-11-25",
  "stdio 2026": "2026-07-28",
};

function connect(caller, server, { direct, served }) {
  if (caller in HTTP_CALLERS) return HTTP_CALLERS[caller](served);
  // A stdio host launches our own stdio server, and `millrace connect` for any other.
  if (caller in STDIO_CALLERS) return STDIO_CALLERS[caller](direct.url || server === "our stdio" ? direct : served);
  return connectOwn(direct.url ?? stdio({ command: process.execPath, args: direct.args }));
}

// Servers run side by side. One server's cells run in turn, a feature at a time: see FEATURES for why.
describe.concurrent.each(Object.keys(SERVERS))("server %s", { timeout: 90_000 }, (server) => {
  const callers = new Map();
  let target;
  beforeAll(async () => {
    target = await startTarget(server, "--caller-roots");
  });
  afterAll(async () => {
    await Promise.allSettled([...callers.values()].map(async (caller) => (await caller).close()));
    await target?.stop();
  });

  describe.sequential.each(Object.keys(FEATURES))("%s", (feature) => {
    test.each([...Object.keys(REVISIONS), "our client"])("caller %s", async (name) => {
      if (!callers.has(name)) callers.set(name, connect(name, server, target));
      const caller = await callers.get(name);
      expect(caller.revision).toBe(REVISIONS[name]);
      await FEATURES[feature](caller);
    });
  });

  // Without this, the "mirrored header" cells could pass with no header sent or read.
  test.sequential("a 2026 call is refused unless its mirrored header says what its argument says", async () => {
    for (const url of new Set([target.served.url, ...(server === "2026 HTTP" ? [target.direct.url] : [])])) {
      expect((await locateEu(url, { "mcp-param-region": "eu" })).result.content[0].text).toBe("eu");
      expect((await locateEu(url, { "mcp-param-region": "us" })).error.code).toBe(-32020);
      expect((await locateEu(url, {})).error.code).toBe(-32020);
    }
  });
});

async function locateEu(url, mirrored) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const params = { name: "locate", arguments: { region: "eu" }, _meta };
  const headers = {
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": "tools/call",
    "mcp-name": "locate",
    ...mirrored,
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
  return (await fetch(url, { method: "POST", headers, body })).json();
}
