import { inBench, inRoot } from "../harness/paths.js";
import { startCommand, startServer } from "../harness/servers.js";
import { underLoad } from "../harness/under-load.js";
import { openSession, toolCall } from "../harness/wire.js";

const ECHO = { name: "echo", args: { message: "hello" }, answer: "Echo: hello" };
const EVERYTHING = inRoot("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const MCP_PROXY = inBench("node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs");

/** The child moves to the load's core, which leaves the bridge alone on its own. */
const child = ({ cores, node }) => ["--", "taskset", "--cpu-list", cores.load, node, EVERYTHING, "stdio"];

function mcpProxy(stage) {
  const options = ["--host", "127.0.0.1", "--server", "stream", "--no-eventStore"];
  return startServer(stage, (port) => stage.probed(MCP_PROXY, "--port", port, ...options, ...child(stage)));
}

const bridging = (work) => ({
  contenders: {
    "mcp-proxy": underLoad(mcpProxy, work),
    Millrace: underLoad((stage) => startCommand(stage, ...child(stage)), work),
  },
  targets: [{ against: "mcp-proxy", atMost: 1 / 8 }],
});

export const bridge = {
  name: "bridge",
  title: "A 2026 call bridged to server-everything",
  ...bridging(toolCall(ECHO)),
};

export const bridgeSession = {
  name: "bridge-session",
  title: "A 2025 session's call bridged to server-everything",
  ...bridging(async ({ url }) => toolCall({ ...ECHO, request: await openSession(url) })),
};
