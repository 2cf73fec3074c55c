// node examples/hono.js
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { createHandler } from "mcp-millrace/server";
import { createKettle } from "./kettle.js";

const handler = createHandler(createKettle(), { allowedHosts: ["localhost", "127.0.0.1"] });
const app = new Hono();

app.get("/", (c) => c.text("The kettle is at /mcp"));
// mount() passes on what the runtime gave Hono, which the handler needs on Workers and Bun.
app.mount("/", handler);

serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) }, ({ port }) =>
  console.log(`http://127.0.0.1:${port}/mcp`),
);
