// A small stockroom. It shows a mirrored header, progress, a question and a subscription.
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "mcp-millrace/node";
import { createServer, ToolError } from "mcp-millrace/server";
import { z } from "zod";

const stock = {
  eu: { bolts: 120, gears: 14, springs: 0 },
  us: { bolts: 40, gears: 65, springs: 30 },
};

// Clients copy this argument into the header Mcp-Param-Region, where a gateway can route by it.
const region = z.enum(["eu", "us"]).meta({ description: "The warehouse", "x-mcp-header": "Region" });
const item = z.enum(["bolts", "gears", "springs"]);

const server = createServer({ name: "stockroom", version: "1.0.0" });

server.tool(
  "check",
  {
    description: "Say how many of an item are in stock",
    input: z.object({ region, item }),
    annotations: { readOnlyHint: true },
  },
  ({ region, item }) => `${stock[region][item]} ${item} in ${region}`,
);

server.tool(
  "count",
  {
    description: "Count a whole warehouse, shelf by shelf",
    input: z.object({ region }),
    output: z.object({ total: z.int() }),
  },
  async ({ region }, ctx) => {
    const shelves = Object.entries(stock[region]);
    let total = 0;
    for (const [index, [name, quantity]] of shelves.entries()) {
      await sleep(300, undefined, { signal: ctx.signal });
      total += quantity;
      await ctx.progress(index + 1, { total: shelves.length, message: `Counted ${name}` });
    }
    return { total };
  },
);

server.tool(
  "ship",
  { description: "Ship an item, after asking how many", input: z.object({ region, item }) },
  async ({ region, item }, ctx) => {
    // Ask, then act: the handler runs again from the top once it has the answer.
    const { quantity } = await ctx.ask(
      "amount",
      `How many ${item}?`,
      z.object({ quantity: z.int().min(1).default(1) }),
    );
    const left = stock[region][item];
    if (quantity > left) throw new ToolError(`Only ${left} ${item} are left in ${region}`);
    stock[region][item] -= quantity;
    await server.resourceUpdated(`stock://${region}`);
    return `Shipped ${quantity} ${item} from ${region}`;
  },
);

for (const [name, shelves] of Object.entries(stock)) {
  server.resource(`stock://${name}`, { name: `Stock in ${name}`, mimeType: "application/json" }, () =>
    JSON.stringify(shelves),
  );
}

const port = process.env.PORT || "3000";
const running = await serve(server, { port: Number(port) }).catch((error) => {
  const problem = error.code === "EADDRINUSE" ? "is in use" : `cannot be used (${error.code})`;
  console.error(`Port ${port} ${problem}. Set PORT to another, or to 0 for any free one.`);
  process.exit(1);
});
console.log(`The stockroom is at ${running.url}`);
console.log(`Try: npx millrace call ${running.url} check region=eu item=gears`);
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => running.close());
