import { cancellationOf, metaOf } from "../protocol/call.js";
import { Cancellation } from "../protocol/cancellation.js";
import { ErrorCode, McpError, messageOf } from "../protocol/errors.js";
import { encodeHeaderValue, nameOf } from "../protocol/header-values.js";
import { isObject, type JsonObject } from "../protocol/json.js";
import { resolveLimits } from "../protocol/limits.js";
import { defaultLogger, type Logger } from "../protocol/logger.js";
import { notificationText, requestText } from "../protocol/messages.js";
import { findMirrors, PARAM_PREFIX } from "../protocol/mirrors.js";
import type { Call, Service } from "../protocol/service.js";
import type { Notification, Result } from "../protocol/types.js";
import { Meta, MODERN_VERSION, MODERN_VERSIONS } from "../protocol/versions.js";
import { readAnswer } from "./answer.js";
import { createHealthCheck } from "./health.js";
import type { Link } from "./link.js";
import { withResultDefaults } from "./results.js";

export interface ModernRemoteOptions {
  /** The largest reply or SSE event that is accepted. Default 64 MiB. */
  maxMessageBytes?: number;
  /** The deepest nesting of JSON that is accepted. Default 128. */
  maxDepth?: number;
  /** The values and keys in one message, which bound the memory that it takes. Default 3,000,000. */
  maxValues?: number;
  /** Gets warnings. By default they go to stderr as JSON lines. */
  logger?: Logger;
}

/** Nobody waits for a notification, so these bound what a stalled server can make us hold. */
const MAX_PENDING_NOTIFICATIONS = 256;
const NOTIFICATION_TIMEOUT_MS = 10_000;

/** A 2026-07-28 server as a Service: one POST for each call. `asUpstream` adds mirrored headers and retries. */
export function createModernRemote(link: Link, options: ModernRemoteOptions = {}): Service {
  const { url, send } = link;
  const { logger = defaultLogger } = options;
  const limits = resolveLimits(options);
  let lastId = 0;
  let pendingNotifications = 0;

  async function post(call: Call, version: string): Promise<Result> {
    const { method } = call;
    const id = ++lastId;
    const headers = headersFor(method, call.params, version);
    for (const [name, value] of call.paramHeaders ?? []) if (name.startsWith(PARAM_PREFIX)) headers[name] = value;
    const body = requestText(id, method, outgoingParams(call, version, id));
    const response = await send({ url, method: "POST", headers, body, cancellation: cancellationOf(call) });
    const result = await readAnswer(response, id, (message) => relay(call, message), limits);
    if (method === "tools/list" && Array.isArray(result.tools)) result.tools = result.tools.filter(hasValidMirrors);
    return withResultDefaults(method, result);
  }

  function handle(call: Call): Promise<Result> {
    return post(call, MODERN_VERSION).catch((error) => {
      const version = versionOfferedBy(error);
      if (version === undefined) throw error;
      return post(call, version);
    });
  }

  function hasValidMirrors(tool: unknown): boolean {
    if (!isObject(tool)) return false;
    try {
      findMirrors(tool.inputSchema);
      return true;
    } catch (error) {
      logger.warn({ tool: tool.name, reason: messageOf(error) }, "A tool with an invalid definition was left out");
      return false;
    }
  }

  async function notify(message: Notification): Promise<void> {
    const { method, params = {} } = message;
    const cancellation = new Cancellation();
    const timer = setTimeout(() => cancellation.abort(), NOTIFICATION_TIMEOUT_MS);
    try {
      if (++pendingNotifications > MAX_PENDING_NOTIFICATIONS) throw new Error("Too many are waiting");
      const headers = headersFor(method, params, MODERN_VERSION);
      const response = await send({ url, method: "POST", headers, body: notificationText(message), cancellation });
      response.discard();
      if (response.status >= 300) throw new Error(`HTTP ${response.status}`);
    } catch (error) {
      logger.debug({ method, reason: messageOf(error) }, "A notification was not delivered");
    } finally {
      pendingNotifications--;
      clearTimeout(timer);
    }
  }

  return { handle, notify, healthy: createHealthCheck(handle), close: link.close };
}

function headersFor(method: string, params: JsonObject, version: string): Record<string, string> {
  const headers: Record<string, string> = {
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    "mcp-protocol-version": version,
    "mcp-method": encodeHeaderValue(method),
  };
  const name = nameOf(method, params);
  if (name !== undefined) headers["mcp-name"] = encodeHeaderValue(name);
  return headers;
}

/** Two callers may pick the same progress token, so the server gets the request's id in its place. */
function outgoingParams(call: Call, version: string, id: number): JsonObject {
  const meta = metaOf(call);
  if (meta.progressToken === undefined && meta[Meta.version] === version) return call.params;
  const progressToken = meta.progressToken === undefined ? undefined : id;
  return { ...call.params, _meta: { ...meta, [Meta.version]: version, progressToken } };
}

function relay(call: Call, message: Notification): Promise<void> | void {
  const { method, params } = message;
  // It names an id of this hop, and the end of the stream says the same.
  if (method === "notifications/cancelled") return;
  if (method !== "notifications/progress") return call.notify(message);
  const { progressToken } = metaOf(call);
  if (progressToken !== undefined) return call.notify({ method, params: { ...params, progressToken } });
}

/** It may be the version just refused: replicas differ during an upgrade. */
function versionOfferedBy(error: unknown): string | undefined {
  if (!(error instanceof McpError) || error.code !== ErrorCode.UnsupportedVersion) return undefined;
  const supported = isObject(error.data) && error.data.supported;
  return Array.isArray(supported) ? MODERN_VERSIONS.find((version) => supported.includes(version)) : undefined;
}
