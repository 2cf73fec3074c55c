import { once } from "node:events";
import { createServer } from "node:http";

/** Serves the listener on a free loopback port, and returns the URL of `path`. */
export async function listen(listener, path) {
  const server = createServer({ keepAliveTimeout: 120_000 }, listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}${path}`;
}
