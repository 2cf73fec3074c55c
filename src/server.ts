import { Endpoint } from "./endpoint/endpoint.js";
import { type Handler, toFetchHandler } from "./endpoint/fetch-handler.js";
import type { EndpointOptions } from "./endpoint/options.js";
import { legacyCallers } from "./legacy/inbound/http.js";
import type { Service } from "./protocol/service.js";

export type { Handler } from "./endpoint/fetch-handler.js";
export type { EndpointOptions } from "./endpoint/options.js";
export { ErrorCode, McpError } from "./protocol/errors.js";
export type { JsonObject } from "./protocol/json.js";
export type { Logger } from "./protocol/logger.js";
export type { Call, Principal, Service } from "./protocol/service.js";
export type { Bus, Shared, Store } from "./protocol/shared.js";
export type {
  Content,
  InputRequiredResult,
  Notification,
  PromptResult,
  ReadResourceResult,
  Result,
  ToolResult,
} from "./protocol/types.js";
export type { Context } from "./server/context.js";
export { createServer, type Server } from "./server/create-server.js";
export type { ServerOptions } from "./server/options.js";
export type { Registration } from "./server/registry.js";
export { ToolError } from "./server/tool-error.js";

/** Serves a service on any fetch runtime: Workers, Bun, Deno, Hono and the like. */
export function createHandler(service: Service, options: EndpointOptions = {}): Handler {
  return toFetchHandler(new Endpoint(service, options, { legacyCallers }));
}
