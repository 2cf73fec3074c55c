import type { Venue } from "../legacy/inbound/conversation.js";
import { merging, notifyWithin, type Pipe } from "../legacy/inbound/outlet.js";
import { RunningCalls, WITHDRAWN } from "../legacy/inbound/running-calls.js";
import { createCall } from "../protocol/call.js";
import { cancelled, type McpError, methodNotFound } from "../protocol/errors.js";
import { LISTEN, subscriptionResult, subscriptionText } from "../protocol/listen.js";
import { publicError } from "../protocol/logger.js";
import { errorText, idText, type RequestMessage, resultText } from "../protocol/messages.js";
import { checkRequestMeta, LEGACY_ONLY_METHODS, unsupportedVersion, versionOf } from "../protocol/modern-request.js";
import { type Call, type Host, runCall, type Service } from "../protocol/service.js";
import type { Notification, Result } from "../protocol/types.js";

const QUIETENED = cancelled("The server is shutting down");

/** The requests of a stdio host that speaks revision 2026-07-28. */
export class ModernHost {
  readonly calls = new RunningCalls();
  /** Called whenever the last running call has ended. */
  onIdle: (() => void) | undefined;
  readonly #venue: Venue;
  readonly #service: Service;
  readonly #pipe: Pipe;
  readonly #caller = crypto.randomUUID();
  /** Such a host takes no requests, so it gives its roots only as the answer within a call. */
  readonly #host: Host = {};
  readonly #listens = new Set<() => void>();

  constructor(venue: Venue, service: Service, pipe: Pipe) {
    this.#venue = venue;
    this.#service = service;
    this.#pipe = pipe;
  }

  serve({ id, method, params }: RequestMessage): void {
    // A legacy host can show its user nothing but this message, so it names our version.
    if (method === "initialize" && !versionOf(params)) throw unsupportedVersion(String(params.protocolVersion));
    checkRequestMeta(params);
    if (LEGACY_ONLY_METHODS.has(method)) throw methodNotFound(method);
    const { limits, logger } = this.#venue;
    const isListen = method === LISTEN;
    const cancellation = this.calls.add(id);
    const quieten = () => cancellation.abort(QUIETENED);
    let isOver = false;
    const end = (json?: string) => {
      if (isOver) return;
      isOver = true;
      this.calls.delete(id, cancellation);
      this.#listens.delete(quieten);
      if (json) void this.#pipe.send(json);
      if (this.calls.isEmpty) this.onIdle?.();
    };
    const succeed = (result: Result) => end(resultText(id, isListen ? subscriptionResult(result, id) : result));
    const fail = (error: unknown) => {
      if (error === QUIETENED) succeed({});
      else if (!isOver) end(error === WITHDRAWN ? undefined : errorText(id, publicError(error, logger, { method })));
    };
    const send: Call["notify"] = isListen
      ? this.#mergingSender(idText(id), () => isOver)
      : (message) => notifyWithin(this.#pipe, message, limits, logger);
    const notify: Call["notify"] = (message) => (isOver ? undefined : send(message));
    if (isListen) this.#listens.add(quieten);
    cancellation.onAbort(fail);
    const call = createCall({ method, params, caller: this.#caller, host: this.#host, notify }, cancellation);
    // The second `fail` is for an error whose data is no JSON.
    runCall(this.#service, call).then(succeed).catch(fail).catch(fail);
  }

  notify({ method, params }: Notification): void {
    this.#service.notify?.({ method, params }, { caller: this.#caller });
  }

  /** Ends the listen calls, which have no end of their own. */
  quieten(): void {
    for (const end of this.#listens) end();
  }

  close(reason: McpError): void {
    this.calls.abortAll(reason);
    this.#service.release?.(this.#caller);
  }

  /** Nobody waits for a listener, so while the host is behind, repeats of a change merge. */
  #mergingSender(id: string, isOver: () => boolean): Call["notify"] {
    const send = merging((json) => (isOver() ? undefined : this.#pipe.send(json)));
    return (message) => send(subscriptionText(message, id));
  }
}
