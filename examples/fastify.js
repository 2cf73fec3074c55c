// npm install --no-save fastify && node examples/fastify.js
import Fastify from "fastify";
import { createListener } from "mcp-millrace/node";
import { createKettle } from "./kettle.js";

const listener = createListener(createKettle(), { allowedHosts: ["localhost", "127.0.0.1"] });
const app = Fastify({ bodyLimit: 16 * 1024 * 1024 });

// /sse and /messages are for callers of 2024.
for (const path of ["/mcp", "/sse", "/messages"]) {
  app.all(path, (request, reply) => {
    reply.hijack();
    listener(request.raw, reply.raw, request.body);
  });
}
// Open streams would keep Fastify from closing.
app.addHook("preClose", () => listener.close());
process.once("SIGTERM", () => app.close());

const origin = await app.listen({ host: "127.0.0.1", port: Number(process.env.PORT ?? 3000) });
console.log(`${origin}/mcp`);
