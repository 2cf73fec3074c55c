// Real clients behind the one small interface that features.js drives:
//   revision, seen, call(name, args, { signal, onProgress }), listTools(), wantLogs(), watchResource(uri),
//   watchTools(), close()
import { Client, LOG_LEVEL_META_KEY, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { ROOT } from "./contract.js";
import { CLI } from "./processes.js";

const INFO = { name: "matrix", version: "1.0.0" };
const MODERN = "2026-07-28";
const CAPABILITIES = { elicitation: {}, sampling: {}, roots: {} };

/** The host behind a client: it answers every question with "re <question>", and records all that it is told. */
export function createHost() {
  const seen = { questions: [], prompts: [], logs: [], updates: [], strayProgress: [], toolChanges: 0 };
  return {
    seen,
    elicit({ message }) {
      seen.questions.push(message);
      return { action: "accept", content: { answer: `re ${message}` } };
    },
    sample({ messages }) {
      const { text } = messages[0].content;
      seen.prompts.push(text);
      return { role: "assistant", model: "parrot", content: { type: "text", text: `re ${text}` } };
    },
    roots: () => ({ roots: [{ uri: ROOT, name: "project" }] }),
    log: ({ level, data }) => void seen.logs.push({ level, data }),
    updated: ({ uri }) => void seen.updates.push(uri),
    toolsChanged: () => void seen.toolChanges++,
  };
}

export function textOf(result) {
  if (result.isError) throw new Error(`The tool failed: ${JSON.stringify(result.content)}`);
  return result.content[0].text;
}

/**
 * The 1.x clients' own `onprogress` misses reports that arrive in one read with the result, so we route them.
 * Every caller counts its tokens from 1, as it does its ids.
 */
function createProgressRouter({ seen }) {
  const listeners = [];
  return {
    metaFor: (onProgress) => (onProgress ? { progressToken: listeners.push(onProgress) } : {}),
    deliver(params) {
      const listener = listeners[params.progressToken - 1];
      if (listener) listener(params);
      else seen.strayProgress.push(params);
    },
  };
}

/** The official client 2.x, pinned to revision 2026-07-28. */
async function connectModern(transport) {
  const host = createHost();
  const progress = createProgressRouter(host);
  const client = new Client(INFO, { capabilities: CAPABILITIES, versionNegotiation: { mode: { pin: MODERN } } });
  client.setRequestHandler("elicitation/create", ({ params }) => host.elicit(params));
  client.setRequestHandler("sampling/createMessage", ({ params }) => host.sample(params));
  client.setRequestHandler("roots/list", host.roots);
  client.setNotificationHandler("notifications/progress", ({ params }) => progress.deliver(params));
  client.setNotificationHandler("notifications/message", ({ params }) => host.log(params));
  client.setNotificationHandler("notifications/resources/updated", ({ params }) => host.updated(params));
  client.setNotificationHandler("notifications/tools/list_changed", host.toolsChanged);
  await client.connect(transport);
  const meta = {};
  return {
    revision: client.getNegotiatedProtocolVersion(),
    seen: host.seen,
    async call(name, args, { signal, onProgress } = {}) {
      const _meta = { ...meta, ...progress.metaFor(onProgress) };
      return textOf(await client.callTool({ name, arguments: args, _meta }, { signal }));
    },
    listTools: async () => (await client.listTools()).tools.map(({ name }) => name),
    wantLogs: () => Object.assign(meta, { [LOG_LEVEL_META_KEY]: "info" }),
    watchResource: (uri) => client.listen({ resourceSubscriptions: [uri] }),
    watchTools: () => client.listen({ toolsListChanged: true }),
    close: () => client.close(),
  };
}

const LEGACY_TRANSPORTS = {
  http: async (load, url) => new (await load("client/streamableHttp.js")).StreamableHTTPClientTransport(new URL(url)),
  sse: async (load, url) => new (await load("client/sse.js")).SSEClientTransport(new URL(url)),
  stdio: async (load, command) => new (await load("client/stdio.js")).StdioClientTransport(command),
};

/** Any 1.x release of the official client. `load` imports one of its modules. */
export async function connectLegacy(kind, target, load = (path) => import(`@modelcontextprotocol/sdk/${path}`)) {
  const [{ Client }, types] = await Promise.all([load("client/index.js"), load("types.js")]);
  const host = createHost();
  const progress = createProgressRouter(host);
  const { elicitation, ...withoutElicitation } = CAPABILITIES;
  const client = new Client(INFO, { capabilities: types.ElicitRequestSchema ? CAPABILITIES : withoutElicitation });
  if (types.ElicitRequestSchema)
    client.setRequestHandler(types.ElicitRequestSchema, ({ params }) => host.elicit(params));
  client.setRequestHandler(types.CreateMessageRequestSchema, ({ params }) => host.sample(params));
  client.setRequestHandler(types.ListRootsRequestSchema, host.roots);
  client.setNotificationHandler(types.ProgressNotificationSchema, ({ params }) => progress.deliver(params));
  client.setNotificationHandler(types.LoggingMessageNotificationSchema, ({ params }) => host.log(params));
  client.setNotificationHandler(types.ResourceUpdatedNotificationSchema, ({ params }) => host.updated(params));
  client.setNotificationHandler(types.ToolListChangedNotificationSchema, host.toolsChanged);

  // These releases do not say which revision was agreed, so read it off the first answer.
  const transport = await LEGACY_TRANSPORTS[kind](load, target);
  let revision;
  const request = client.request.bind(client);
  client.request = async (...args) => {
    const result = await request(...args);
    revision ??= result.protocolVersion;
    return result;
  };
  await client.connect(transport);
  return {
    revision,
    seen: host.seen,
    async call(name, args, { signal, onProgress } = {}) {
      const params = { name, arguments: args, _meta: progress.metaFor(onProgress) };
      return textOf(await client.callTool(params, undefined, { signal }));
    },
    listTools: async () => (await client.listTools()).tools.map(({ name }) => name),
    wantLogs: () => client.setLoggingLevel("info"),
    watchResource: (uri) => client.subscribeResource({ uri }),
    watchTools() {},
    close: () => client.close(),
  };
}

/** What a stdio host launches: the target's own command if it has one, else `millrace connect` to its URL. */
const launch = ({ url, args = [CLI, "connect", url] }) => ({ command: process.execPath, args, stderr: "ignore" });

/** Each takes a target: `{ url }` of a Streamable HTTP endpoint, with HTTP+SSE beside it at `sse`. */
export const HTTP_CALLERS = {
  "2026 HTTP": ({ url }) => connectModern(new StreamableHTTPClientTransport(new URL(url))),
  "2025 HTTP": ({ url }) => connectLegacy("http", url),
  "2024 SSE": ({ url }) => connectLegacy("sse", new URL("sse", url)),
};

export const STDIO_CALLERS = {
  "stdio 2025": (target) => connectLegacy("stdio", launch(target)),
  "stdio 2026": (target) => connectModern(new StdioClientTransport(launch(target))),
};

export const CALLERS = { ...HTTP_CALLERS, ...STDIO_CALLERS };
