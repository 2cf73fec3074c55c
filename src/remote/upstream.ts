import { cancellationOf, deriveCall } from "../protocol/call.js";
import { ErrorCode, McpError, messageOf, unavailable } from "../protocol/errors.js";
import { resolveLimits } from "../protocol/limits.js";
import { checkMirrors, mirrorHeaders } from "../protocol/mirrors.js";
import type { Call, ParamHeaders, Service } from "../protocol/service.js";
import type { Result } from "../protocol/types.js";
import { createToolCatalog } from "./catalog.js";
import { withRetries } from "./retries.js";

export interface UpstreamOptions {
  /** How often a call is sent again when that is safe. Default 2. */
  maxRetries?: number;
  /** The longest `Retry-After` that is waited for. A longer one fails the call, with `retryAfterMs`. Default 5 s. */
  maxRetryAfterMs?: number;
  /** Sends any call again after its stream broke, although that can run a tool twice. */
  retryUnknownOutcome?: boolean;
  /** The most pages that one list may have. Default 10,000. */
  maxListPages?: number;
}

/**
 * What every edge out needs, whatever its transport: `Mcp-Param-*` headers checked and made from the last tool list
 * seen, and retries. `service` is a plain object, whose other members are kept.
 */
export function asUpstream(service: Service, options: UpstreamOptions = {}): Service {
  const { maxRetries, maxRetryAfterMs, maxListPages } = resolveLimits(options);
  const catalog = createToolCatalog(service, maxListPages);

  /** False if the tool is unknown, or the headers do not say what the arguments say. */
  function isVerified(call: Call, headers: ParamHeaders): boolean {
    const facts = catalog.factsFor(call);
    try {
      if (facts) checkMirrors(facts.mirrors, call.params.arguments, headers);
      return facts !== undefined;
    } catch {
      return false;
    }
  }

  async function verifyAfresh(call: Call, headers: ParamHeaders): Promise<void> {
    try {
      await catalog.refresh(call);
    } catch (error) {
      if (cancellationOf(call).aborted) throw error;
      // A server that refuses to list its tools may still run them; one that cannot be reached has checked nothing.
      const wasRefused = error instanceof McpError && error.fromPeer;
      if (!wasRefused && !catalog.factsFor(call)) throw listUnavailable(error);
    }
    checkMirrors(catalog.factsFor(call)?.mirrors ?? [], call.params.arguments, headers);
    return service.admit?.(call);
  }

  function sendMirrored(call: Call): Promise<Result> {
    const mirrors = catalog.factsFor(call)?.mirrors;
    if (!mirrors?.length) return service.handle(call);
    const paramHeaders = new Map(Object.entries(mirrorHeaders(mirrors, call.params.arguments)));
    return service.handle(deriveCall(call, { paramHeaders }));
  }

  async function callTool(call: Call): Promise<Result> {
    try {
      return await sendMirrored(call);
    } catch (error) {
      if (!(error instanceof McpError) || error.code !== ErrorCode.HeaderMismatch) throw error;
      await catalog.refresh(call).catch(() => Promise.reject(error));
      return sendMirrored(call);
    }
  }

  async function listTools(call: Call): Promise<Result> {
    const page = await service.handle(call);
    catalog.observe(call, page);
    return page;
  }

  function handle(call: Call): Promise<Result> {
    // A caller's own headers go on as they came, the unknown ones too. Mending them is up to that caller.
    if (call.method === "tools/call" && !call.paramHeaders) return callTool(call);
    return call.method === "tools/list" ? listTools(call) : service.handle(call);
  }

  const retryUnknownOutcome = options.retryUnknownOutcome ?? false;
  return {
    ...service,
    handle: withRetries(handle, catalog, { maxRetries, maxRetryAfterMs, retryUnknownOutcome }),
    admit(call) {
      const headers = call.method === "tools/call" ? call.paramHeaders : undefined;
      return !headers || isVerified(call, headers) ? service.admit?.(call) : verifyAfresh(call, headers);
    },
  };
}

function listUnavailable(error: unknown): McpError {
  if (error instanceof McpError && error.code === ErrorCode.Unavailable) return error;
  return unavailable(`The call was not sent, because the server's tools could not be listed. ${messageOf(error)}`);
}
