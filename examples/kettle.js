// The server that the examples beside this file serve. It uses nothing of Node, so it runs anywhere.
import { createServer } from "mcp-millrace/server";
import { z } from "zod";

const STATE = "kettle://state";

export function createKettle(options) {
  const server = createServer({ name: "kettle", version: "1.0.0", ...options });
  let state = "off";

  function turn(next) {
    state = next;
    return server.resourceUpdated(STATE);
  }

  server.resource(STATE, { description: "Whether the kettle is on or off" }, () => state);

  server.tool(
    "look",
    { description: "See whether the kettle is on", annotations: { readOnlyHint: true } },
    () => state,
  );

  server.tool(
    "boil",
    { description: "Boil the water", input: z.object({ seconds: z.number().positive().max(600) }) },
    async ({ seconds }, ctx) => {
      const steps = Math.ceil(seconds * 10);
      try {
        await turn("on");
        for (let step = 1; step <= steps; step++) {
          await new Promise((resolve) => setTimeout(resolve, 100));
          ctx.signal.throwIfAborted();
          await ctx.progress(step, { total: steps });
        }
        return "Boiled";
      } finally {
        await turn("off");
      }
    },
  );

  server.tool("pour", { description: "Pour a cup, after asking which tea" }, async (_args, ctx) => {
    const { answer } = await ctx.ask("tea", "Which tea?", z.object({ answer: z.string() }));
    return `Poured ${answer}`;
  });

  return server;
}
