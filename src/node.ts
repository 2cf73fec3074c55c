import { Endpoint } from "./endpoint/endpoint.js";
import type { EndpointOptions } from "./endpoint/options.js";
import { legacyCallers } from "./legacy/inbound/http.js";
import { type Listener, toListener } from "./node/listener.js";
import { listen, type Running, type ServeOptions } from "./node/serve.js";
import type { Service } from "./protocol/service.js";

export type { Listener } from "./node/listener.js";
export { type Observed, type ObserveOptions, observe } from "./node/observe.js";
export type { Running, ServeOptions } from "./node/serve.js";
export { type RunningStdio, type ServeStdioOptions, serveStdio } from "./node/serve-stdio.js";
export { type StdioOptions, stdio } from "./node/stdio.js";

/** Puts a service on a port of its own. */
export function serve(service: Service, options: ServeOptions = {}): Promise<Running> {
  const createEndpoint = (bound: URL) => new Endpoint(service, options, { bound, legacyCallers });
  return listen(options, createEndpoint, (options.shared ?? service.shared)?.spansProcesses === true);
}

/** Serves a service through `node:http`, Express, Fastify and the like. */
export function createListener(service: Service, options: EndpointOptions = {}): Listener {
  return toListener(new Endpoint(service, options, { legacyCallers }));
}
