// A proxy that forwards bytes unread over kept-alive connections, with node:http alone or sending through undici.
import { Agent, createServer, request as send } from "node:http";
import { Pool } from "undici";
import { hostname, port, settings } from "./settings.js";

const upstream = new URL(settings.upstream);

function withNodeHttp() {
  const agent = new Agent({ keepAlive: true });
  const { hostname: host, port: upstreamPort } = upstream;
  return (request, response) => {
    const { method, url: path, headers } = request;
    const onward = send({ agent, host, port: upstreamPort, method, path, headers }, (reply) => {
      reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    });
    request.pipe(onward.on("error", () => response.destroy()));
  };
}

function withUndici() {
  const pool = new Pool(upstream.origin);
  return (request, response) => {
    const { method, url: path, headers } = request;
    pool.stream(
      { method, path, headers, body: request },
      (reply) => response.writeHead(reply.statusCode, reply.headers),
      (error) => error && response.destroy(),
    );
  };
}

createServer(settings.undici ? withUndici() : withNodeHttp()).listen(port, hostname);
