// tmcp is a fetch handler. Hono's adapter spares it most of the cost of Node's Request and Response.
import { serve } from "@hono/node-server";
import { ZodJsonSchemaAdapter } from "@tmcp/adapter-zod";
import { HttpTransport } from "@tmcp/transport-http";
import { McpServer } from "tmcp";
import { INFO, NOTE, PROGRESS_STEPS, PROGRESS_TOOL } from "./fixture.js";
import { hostname, port } from "./settings.js";
import { textResult, tools } from "./tools.js";

const capabilities = { tools: {}, resources: { subscribe: true } };
const server = new McpServer(INFO, { adapter: new ZodJsonSchemaAdapter(), capabilities });

async function echo({ text }) {
  return textResult(text);
}

async function echoWithProgress({ text }) {
  for (let step = 1; step <= PROGRESS_STEPS; step++) server.progress(step, PROGRESS_STEPS);
  return textResult(text);
}

for (const { name, description, input } of tools) {
  server.tool({ name, description, schema: input }, name === PROGRESS_TOOL ? echoWithProgress : echo);
}
server.resource({ name: "note", description: "A note", uri: NOTE }, () => ({ contents: [] }));

const transport = new HttpTransport(server, { path: "/mcp", allowedOrigins: [] });
serve({ fetch: (request) => transport.respond(request), port, hostname });
