// Calls a tool with one of three clients, from 32 loops at once, and checks every answer.
import { commands } from "../harness/probe.js";
import { MODERN, modernRequest } from "../harness/wire.js";
import { INFO } from "./fixture.js";
import { settings } from "./settings.js";

const LOOPS = 32;
const name = "tool_7";
const url = new URL(settings.url);

/** Each gives a function from a tool's arguments to its result. */
const CLIENTS = {
  async undici() {
    const { Pool } = await import("undici");
    const pool = new Pool(url.origin);
    const { headers, body } = modernRequest("tools/call", { name });
    const { _meta } = JSON.parse(body).params;
    let id = 0;
    return async (args) => {
      const message = { jsonrpc: "2.0", id: ++id, method: "tools/call", params: { name, arguments: args, _meta } };
      const reply = await pool.request({ method: "POST", path: url.pathname, headers, body: JSON.stringify(message) });
      return (await reply.body.json()).result;
    };
  },

  async ours() {
    const { createClient } = await import("../../dist/client.js");
    const client = createClient(url);
    await client.listTools();
    return (args) => client.callTool(name, args);
  },

  async sdk() {
    const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    const client = new Client(INFO, { versionNegotiation: { mode: { pin: MODERN } } });
    await client.connect(new StreamableHTTPClientTransport(url));
    await client.listTools();
    return (args) => client.callTool({ name, arguments: args });
  },
};

const connecting = CLIENTS[settings.client]();

commands.load = async (seconds) => {
  const call = await connecting;
  const latencies = [];
  const started = performance.now();
  const deadline = started + seconds * 1000;

  async function loop(text) {
    let sentAt = performance.now();
    while (sentAt < deadline) {
      const result = await call({ text });
      if (result.content[0].text !== text) throw new Error(`A wrong answer: ${JSON.stringify(result)}`);
      const now = performance.now();
      latencies.push(now - sentAt);
      sentAt = now;
    }
  }

  await Promise.all(Array.from({ length: LOOPS }, (_, index) => loop(`hello ${index}`)));
  const elapsed = (performance.now() - started) / 1000;
  // A typed array sorts fast enough not to show in this process's CPU time.
  const p99 = Float64Array.from(latencies).sort()[Math.floor(latencies.length * 0.99)];
  return { requests: latencies.length, elapsed, p99 };
};
