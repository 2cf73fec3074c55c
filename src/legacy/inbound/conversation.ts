// The one translation on the way in: a legacy caller's messages become modern calls, whatever carried them.
import { createCall } from "../../protocol/call.js";
import type { Cancellation } from "../../protocol/cancellation.js";
import { invalidParams, type McpError, methodNotFound, quote } from "../../protocol/errors.js";
import { isInputRequired } from "../../protocol/input.js";
import { isObject, type JsonObject } from "../../protocol/json.js";
import type { Limits } from "../../protocol/limits.js";
import { LISTEN } from "../../protocol/listen.js";
import { type Logger, publicError } from "../../protocol/logger.js";
import {
  CANCELLED,
  errorText,
  type Message,
  PROGRESS,
  type RequestMessage,
  resultText,
} from "../../protocol/messages.js";
import { LEGACY_ONLY_METHODS } from "../../protocol/modern-request.js";
import type { Call, Host, Principal, Service } from "../../protocol/service.js";
import { type Awaitable, LOG_LEVELS, type LogLevel, type Result } from "../../protocol/types.js";
import { notifyWithin, type Outlet } from "./outlet.js";
import { initializeResult, modernMeta, type Profile, profileOf } from "./profile.js";
import type { Questions } from "./questions.js";
import { runRounds } from "./rounds.js";
import { RunningCalls, WITHDRAWN } from "./running-calls.js";
import { legacyError, legacyResult } from "./shapes.js";

export const INITIALIZED = "notifications/initialized";

/** What the conversations of one endpoint or one stdio server have in common. */
export interface Venue {
  readonly limits: Limits;
  readonly logger: Logger;
  readonly questions: Questions;
}

/** By itself it serves a caller without a session. Subclasses keep what the caller sets up. */
export class Conversation {
  readonly venue: Venue;
  readonly caller: string | undefined;
  readonly calls = new RunningCalls();
  service: Service;
  protected host: Host | undefined;
  #profile: Profile;
  #meta: JsonObject | undefined;

  constructor(venue: Venue, service: Service, profile: Profile, caller?: string) {
    this.venue = venue;
    this.service = service;
    this.#profile = profile;
    this.caller = caller;
  }

  get profile(): Profile {
    return this.#profile;
  }

  set profile(profile: Profile) {
    this.#profile = profile;
    this.#meta = undefined;
  }

  /** Runs a request, which ends at its outlet exactly once. */
  serve(request: RequestMessage, outlet: Outlet, principal: Principal | undefined): Cancellation {
    const { id, method } = request;
    const cancellation = this.calls.add(id);
    let isAdmitted = false;
    const admit = () => {
      isAdmitted = true;
      outlet.admit();
    };
    const succeed = (result: Result) => {
      const json = resultText(id, result);
      outlet.reserve(json);
      if (this.calls.delete(id, cancellation)) outlet.respond(json);
    };
    const fail = (thrown: unknown) => {
      if (!this.calls.delete(id, cancellation)) return;
      if (thrown === WITHDRAWN) return outlet.respond(undefined);
      const error = publicError(thrown, this.venue.logger, { method });
      if (isAdmitted || !outlet.refuse(error, id)) outlet.respond(this.#errorText(request, error));
    };
    // A handler may ignore its signal, and the caller must not wait for that.
    cancellation.onAbort((reason) => queueMicrotask(() => fail(reason)));
    const run = async () => {
      try {
        const result = await this.#dispatch(request, { outlet, principal, cancellation, admit });
        if (!cancellation.aborted) succeed(result);
      } catch (error) {
        if (!cancellation.aborted) fail(error);
      }
    };
    void run();
    return cancellation;
  }

  /** Takes a notification or an answer. False if it is about a call or question that is not in this process. */
  receive(message: Exclude<Message, RequestMessage>, principal?: Principal): boolean {
    if (message.kind !== "notification") return this.venue.questions.answer(this, message);
    const { method, params } = message;
    if (method === CANCELLED) return this.calls.cancel(params?.requestId);
    // Progress from a caller is about a question, and a modern service has no way to hear of that.
    if (method !== INITIALIZED && method !== PROGRESS) {
      this.service.notify?.({ method, params }, { principal, caller: this.caller });
    }
    return true;
  }

  /** A call in this caller's name that no request of its own stands behind. */
  ownCall(
    method: string,
    params: JsonObject,
    principal: Principal | undefined,
    notify: Call["notify"],
    cancellation: Cancellation,
  ): Call {
    const fields = { method, params: this.#modernParams(params, true), principal, notify };
    return createCall({ ...fields, caller: this.caller, host: this.host }, cancellation);
  }

  /** `initialize` has succeeded. */
  protected begin(): Awaitable<void> {}

  /** `initialize` has failed. */
  protected abandon(): void {}

  /** The profile has changed. */
  protected save(): Awaitable<void> {}

  protected setSubscribed(_uri: string, _isSubscribed: boolean): Awaitable<void> {
    throw invalidParams("Subscriptions need a session, and this request names none");
  }

  #dispatch(request: RequestMessage, turn: Turn): Promise<Result> {
    const { method, params } = request;
    if (method === "initialize") return this.#initialize(params, turn);
    if (LEGACY_ONLY_METHODS.has(method)) return this.#serveSetting(request).then(() => ({}));
    if (method === LISTEN || method === "server/discover") throw methodNotFound(method);
    return this.#call(method, params, turn);
  }

  async #initialize(params: JsonObject, turn: Turn): Promise<Result> {
    try {
      // Set at once: a script may send its next request without waiting for this answer.
      this.profile = profileOf(params, this.venue.limits.maxProfileBytes);
      const discovered = await this.#discover(params, turn);
      await this.begin();
      return initializeResult(discovered, this.profile.version, this.caller !== undefined);
    } catch (error) {
      this.abandon();
      throw error;
    }
  }

  async #discover(params: JsonObject, turn: Turn): Promise<Result> {
    // Nothing may start a stream before the session's id is known.
    const call = this.ownCall("server/discover", { _meta: params._meta }, turn.principal, () => {}, turn.cancellation);
    await this.service.admit?.(call);
    const discovered = await this.service.handle(call).catch((error) => {
      turn.admit();
      throw error;
    });
    if (turn.cancellation.aborted) throw turn.cancellation.reason;
    return discovered;
  }

  async #serveSetting({ method, params: { level, uri } }: RequestMessage): Promise<void> {
    if (method === "ping") return;
    if (method === "logging/setLevel") {
      if (!LOG_LEVELS.includes(level as LogLevel)) throw invalidParams(`Unknown log level ${quote(level)}`);
      this.profile = { ...this.profile, logLevel: level as LogLevel };
      return this.save();
    }
    const { maxProfileBytes } = this.venue.limits;
    if (typeof uri !== "string") throw invalidParams('"uri" must be a string');
    if (uri.length > maxProfileBytes)
      throw invalidParams(`"uri" is longer than ${maxProfileBytes} bytes (option maxProfileBytes)`);
    return this.setSubscribed(uri, method === "resources/subscribe");
  }

  async #call(method: string, given: JsonObject, { outlet, principal, cancellation, admit }: Turn): Promise<Result> {
    const { service, caller, host, venue } = this;
    let isOver = false;
    let progress = Number.NEGATIVE_INFINITY;
    const notify: Call["notify"] = (message) => {
      if (isOver || cancellation.aborted || !outlet.streams) return undefined;
      // To this caller every round is one request, whose progress must not start again.
      if (message.method === PROGRESS) {
        const reported = Number(message.params?.progress);
        if (reported <= progress) return undefined;
        progress = reported;
      }
      return notifyWithin(outlet, message, venue.limits, venue.logger);
    };
    const params = this.#modernParams(given, outlet.streams);
    const call = createCall({ method, params, principal, caller, host, notify }, cancellation);
    try {
      const admission = service.admit?.(call);
      if (admission) await admission;
      if (cancellation.aborted) throw cancellation.reason;
      admit();
      let result = await service.handle(call);
      if (isInputRequired(result)) result = await runRounds(this, call, result, outlet);
      return legacyResult(method, result, this.profile.version);
    } finally {
      isOver = true;
    }
  }

  #modernParams(params: JsonObject, canBeAsked: boolean): JsonObject {
    this.#meta ??= modernMeta(this.profile, this.caller !== undefined);
    const meta = canBeAsked ? this.#meta : modernMeta(this.profile, false);
    return { ...params, _meta: isObject(params._meta) ? { ...params._meta, ...meta } : meta };
  }

  #errorText({ id, method }: RequestMessage, error: McpError): string {
    try {
      return errorText(id, legacyError(method, error));
    } catch (unwritable) {
      // Its data was no JSON.
      return errorText(id, publicError(unwritable, this.venue.logger));
    }
  }
}

/** What goes with one request. */
interface Turn {
  readonly outlet: Outlet;
  readonly principal: Principal | undefined;
  readonly cancellation: Cancellation;
  admit(): void;
}
