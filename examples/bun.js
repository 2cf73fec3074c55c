// bun examples/bun.js
import { createHandler } from "mcp-millrace/server";
import { createKettle } from "./kettle.js";

const { url } = Bun.serve({
  hostname: "127.0.0.1",
  port: Bun.env.PORT ?? 3000,
  fetch: createHandler(createKettle(), { allowedHosts: ["localhost", "127.0.0.1"] }),
});
console.log(`${url}mcp`);
