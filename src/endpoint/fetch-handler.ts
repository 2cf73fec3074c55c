import type { Endpoint } from "./endpoint.js";
import { FetchExchange } from "./fetch-exchange.js";

export interface Handler {
  /** Give `parsedBody` if a framework has already read the request. Runtimes pass other things here, which is fine. */
  (request: Request, context?: { parsedBody?: unknown } | object): Promise<Response>;
  /** Refuses new work, ends the listen streams, lets running calls finish and closes the service. */
  close(): Promise<void>;
}

export function toFetchHandler(endpoint: Endpoint): Handler {
  const handler = (request: Request, context?: { parsedBody?: unknown }) =>
    new Promise<Response>((respond) => void endpoint.serve(new FetchExchange(request, context?.parsedBody, respond)));
  return Object.assign(handler, { close: () => endpoint.close() });
}
