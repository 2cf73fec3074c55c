// The fixture on our own server.
import * as node from "mcp-millrace/node";
import { createServer } from "mcp-millrace/server";
import { ANSWER_SCHEMA, aborted, GROWN_TOOL, NOTE, samplingParams, TOOLS } from "../contract.js";

/** `options` are those of `createServer`. */
export function createFixture(options) {
  const server = createServer({ name: "millrace-fixture", version: "1.0.0", ...options });
  const cancelled = new Set();
  const register = (name, { description, inputSchema }, handler) =>
    server.tool(name, { description, input: inputSchema }, handler);

  const handlers = {
    echo: ({ tag }) => tag,
    locate: ({ region }) => region,
    async count({ total }, ctx) {
      for (const step of [1, 2, 3]) await ctx.progress(step, { total });
      return "counted";
    },
    async speak({ tag }, ctx) {
      await ctx.log("info", tag);
      return "spoken";
    },
    async hang({ tag }, ctx) {
      await ctx.progress(1);
      await aborted(ctx.signal);
      cancelled.add(tag);
      return "cancelled";
    },
    was_cancelled: ({ tag }) => String(cancelled.has(tag)),
    async interview({ tag }, ctx) {
      const first = await ctx.ask("first", tag, ANSWER_SCHEMA);
      const second = await ctx.ask("second", `and ${first.answer}`, ANSWER_SCHEMA);
      return `${first.answer}; ${second.answer}`;
    },
    sample: async ({ tag }, ctx) => (await ctx.sample("model", samplingParams(tag))).content.text,
    roots: async (_args, ctx) => (await ctx.roots())[0].uri,
    async touch() {
      await server.resourceUpdated(NOTE);
      return "touched";
    },
    grow({ tag }) {
      register(tag, GROWN_TOOL, handlers.echo);
      return "grown";
    },
  };
  for (const [name, tool] of Object.entries(TOOLS)) register(name, tool, handlers[name]);
  server.resource(NOTE, { name: "note" }, () => "A note");
  return server;
}

export async function start(transport) {
  if (transport === "stdio") return void node.serveStdio(createFixture());
  return String((await node.serve(createFixture(), { port: 0 })).url);
}
