// deno run --unstable-no-legacy-abort --allow-net=127.0.0.1 --allow-env=PORT,MILLRACE_SECRET examples/deno.js
import { createHandler } from "mcp-millrace/server";
import { createKettle } from "./kettle.js";

Deno.serve(
  {
    hostname: "127.0.0.1",
    port: Number(Deno.env.get("PORT") ?? 3000),
    onListen: ({ port }) => console.log(`http://127.0.0.1:${port}/mcp`),
  },
  createHandler(createKettle(), { allowedHosts: ["localhost", "127.0.0.1"] }),
);
