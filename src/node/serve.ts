import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { SecureContextOptions, TlsOptions } from "node:tls";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { EndpointOptions } from "../endpoint/options.js";
import { resolveLimits } from "../protocol/limits.js";
import { NodeExchange } from "./exchange.js";

/** Room for thousands of listeners that reconnect at once. The kernel may cap it. */
const BACKLOG = 4096;

export interface ServeOptions extends EndpointOptions {
  /** Default 3000. 0 picks a free one. */
  port?: number;
  /** The address to bind. Default "127.0.0.1". */
  host?: string;
  /** Serves HTTPS with these settings of `node:tls`, at least `cert` and `key`. */
  tls?: SecureContextOptions & Pick<TlsOptions, "requestCert" | "rejectUnauthorized">;
  /** How long a socket may be idle or stalled. Default 75 s, which outlasts the usual balancer's 60. */
  idleSocketMs?: number;
}

export interface Running {
  /** The MCP endpoint's URL on this machine. */
  readonly url: string;
  /** Refuses new work, ends the listen streams, lets running calls finish, closes the service and frees the port. */
  close(): Promise<void>;
}

export async function listen(options: ServeOptions, createEndpoint: (bound: URL) => Endpoint): Promise<Running> {
  const { port = 3000, host = "127.0.0.1", path = "/mcp", tls } = options;
  const { idleSocketMs } = resolveLimits(options);
  const server: Server = tls ? (await import("node:https")).createServer(tls) : createServer();
  server.keepAliveTimeout = idleSocketMs;
  server.timeout = idleSocketMs;
  await once(server.listen({ port, host: host.replace(/^\[|\]$/g, ""), backlog: BACKLOG }), "listening");

  const { address, family, port: boundPort } = server.address() as AddressInfo;
  const bound = new URL(`${tls ? "https" : "http"}://${family === "IPv6" ? `[${address}]` : address}:${boundPort}`);
  let endpoint: Endpoint;
  try {
    endpoint = createEndpoint(bound);
  } catch (error) {
    server.close();
    throw error;
  }
  server.on("request", (request, response) => {
    response.on("timeout", closeIfStalled);
    void endpoint.serve(new NodeExchange(request, response, request.url as string));
  });

  const url = new URL(path, bound);
  if (address === "0.0.0.0" || address === "::") url.hostname = "127.0.0.1";
  return {
    url: url.href,
    async close() {
      // The port stays open while we drain, so that probes and late callers are told 503.
      await endpoint.close().finally(
        () =>
          new Promise((closed) => {
            server.close(closed);
            server.closeAllConnections();
          }),
      );
    },
  };
}

/** A silent socket is stalled if we wait for its request or its reader. If it waits for a handler, it stays. */
function closeIfStalled(this: ServerResponse): void {
  if (!this.req.complete || this.writableLength > 0) this.destroy();
}
