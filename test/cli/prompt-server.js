// An official server with a prompt and a resource. Usage: node prompt-server.js modern, or legacy <http|sse|stdio>
import { listen } from "../matrix/servers/listen.js";

const [generation, transport] = process.argv.slice(2);
const greet = ({ name }) => ({ messages: [{ role: "user", content: { type: "text", text: `Greet ${name}` } }] });
const read = (uri) => ({ contents: [{ uri: String(uri), text: "A note" }] });

async function startModern() {
  const { createMcpHandler, fromJsonSchema, McpServer } = await import("@modelcontextprotocol/server");
  function create() {
    const server = new McpServer({ name: "prompts", version: "1.0.0" });
    const argsSchema = fromJsonSchema({ type: "object", properties: { name: { type: "string" } } });
    server.registerPrompt("greet", { argsSchema }, greet);
    server.registerResource("note", "fixture://note", {}, read);
    return server;
  }
  const { toNodeHandler } = await import("@modelcontextprotocol/node");
  return listen(toNodeHandler(createMcpHandler(create, { legacy: "reject" })), "/mcp");
}

/** The matrix's legacy server already has the transports, so this adds to it. */
async function startLegacy() {
  const { Server } = await import("@modelcontextprotocol/sdk/server/index.js");
  const types = await import("@modelcontextprotocol/sdk/types.js");
  class PromptServer extends Server {
    constructor(info, { capabilities }) {
      super(info, { capabilities: { ...capabilities, prompts: {} } });
      const prompts = [{ name: "greet", arguments: [{ name: "name" }] }];
      this.setRequestHandler(types.ListPromptsRequestSchema, () => ({ prompts }));
      this.setRequestHandler(types.GetPromptRequestSchema, ({ params }) => greet(params.arguments));
      this.setRequestHandler(types.ReadResourceRequestSchema, ({ params }) => read(params.uri));
    }
  }
  const { start } = await import("../matrix/servers/official-legacy.js");
  const load = (path) =>
    path === "server/index.js" ? { Server: PromptServer } : import(`@modelcontextprotocol/sdk/${path}`);
  return start(transport, load);
}

const url = await (generation === "modern" ? startModern() : startLegacy());
if (url) console.log(url);
