// Server spans by the OpenTelemetry semantic conventions for MCP.
import {
  context,
  isSpanContextValid,
  propagation,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { deriveCall, metaOf } from "../protocol/call.js";
import { McpError } from "../protocol/errors.js";
import type { JsonObject } from "../protocol/json.js";
import type { Logger } from "../protocol/logger.js";
import { MILLRACE } from "../protocol/versions.js";
import { MAX_SHOWN_LENGTH, type Observer, shownName } from "./observe-call.js";

const NAME_ATTRIBUTES = new Map([
  ["tools/call", "gen_ai.tool.name"],
  ["prompts/get", "gen_ai.prompt.name"],
  ["resources/read", "mcp.resource.uri"],
]);

/** `_meta` holds any JSON, and propagators expect text. */
const metaGetter = {
  keys: (meta: JsonObject) => Object.keys(meta),
  get: (meta: JsonObject, key: string) => (typeof meta[key] === "string" ? meta[key] : undefined),
};

export function createSpans(logger: Logger): Observer {
  const tracer = trace.getTracer(MILLRACE.name, MILLRACE.version);
  if (propagation.fields().length === 0) {
    logger.warn({}, "Spans need an OpenTelemetry SDK with a propagator, and none is registered yet");
  }

  return (received, mount) => {
    const method = received.method.slice(0, MAX_SHOWN_LENGTH);
    const name = shownName(received);
    const nameAttribute = NAME_ATTRIBUTES.get(method);
    const attributes = {
      "mcp.method.name": method,
      ...(nameAttribute && { [nameAttribute]: name }),
      ...(method === "tools/call" && { "gen_ai.operation.name": "execute_tool" }),
      ...(mount && { "millrace.mount": mount }),
    };
    // The caller's span is the parent. One HTTP request may carry many calls, so its own span is only linked.
    const parent = propagation.extract(ROOT_CONTEXT, metaOf(received), metaGetter);
    const ambient = trace.getSpanContext(context.active());
    const links = ambient && isSpanContextValid(ambient) ? [{ context: ambient }] : [];
    const title = name && method !== "resources/read" ? `${method} ${name}` : method;
    const span = tracer.startSpan(title, { kind: SpanKind.SERVER, attributes, links }, parent);
    const own = trace.setSpan(parent, span);
    const _meta = { ...metaOf(received) };
    propagation.inject(own, _meta);

    return {
      call: deriveCall(received, { params: { ...received.params, _meta } }),
      within: (work) => context.with(own, work),
      end({ error, errorType }) {
        if (errorType) {
          const known = error instanceof McpError ? error : undefined;
          span.setAttributes({ "error.type": errorType, "rpc.response.status_code": error ? errorType : undefined });
          span.setStatus({ code: SpanStatusCode.ERROR, message: known?.message.slice(0, MAX_SHOWN_LENGTH) });
        }
        span.end();
      },
    };
  };
}
