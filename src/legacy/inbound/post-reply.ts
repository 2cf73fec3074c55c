import { EventStream, messageEvent } from "../../endpoint/event-stream.js";
import type { Watcher } from "../../endpoint/exchange.js";
import { type Accepts, acceptsOf } from "../../endpoint/media.js";
import { JSON_HEADERS, refuse, statusOf } from "../../endpoint/refusal.js";
import type { Visit } from "../../endpoint/visit.js";
import type { Work } from "../../endpoint/workload.js";
import type { Cancellation } from "../../protocol/cancellation.js";
import type { McpError } from "../../protocol/errors.js";
import type { RequestId } from "../../protocol/messages.js";
import { type Delivery, Responses } from "./batch.js";
import type { Conversation } from "./conversation.js";
import type { Outlet } from "./outlet.js";
import { Session } from "./session.js";
import { primingEvent, StreamLog } from "./stream-log.js";

/** Legacy clients take any other status for a broken transport, and 404 for a lost session. */
export const KEPT_STATUSES: ReadonlySet<number> = new Set([401, 403, 429, 503]);

/** The reply to a legacy POST: JSON, until there is more to say than responses. Its calls outlive the connection. */
export class PostReply implements Outlet, Work, Watcher {
  readonly #visit: Visit;
  readonly #conversation: Conversation;
  readonly #delivery: Delivery;
  readonly #accepts: Accepts;
  readonly #responses: Responses;
  #calls: Cancellation[] = [];
  #stream: EventStream | undefined;
  #log: StreamLog | undefined;
  #admittedAt: number | undefined;
  #isConnected = true;

  constructor(visit: Visit, conversation: Conversation, delivery: Delivery) {
    const accepts = acceptsOf(visit.exchange.headers);
    this.#visit = visit;
    this.#conversation = conversation;
    this.#delivery = delivery;
    this.#accepts = accepts === "both" && visit.site.options.replies === "json" ? "json" : accepts;
    this.#responses = new Responses(delivery);
  }

  get streams(): boolean {
    return this.#accepts !== "json";
  }

  get queuedBytes(): number {
    return this.#stream?.queuedBytes ?? 0;
  }

  start(): void {
    const { site, exchange, principal } = this.#visit;
    site.workload.add(this);
    exchange.watch(this);
    this.#calls = this.#delivery.requests.map((request) => this.#conversation.serve(request, this, principal));
  }

  admit(): void {
    this.#admittedAt ??= Date.now();
  }

  refuse(error: McpError, id: RequestId): boolean {
    if (this.#delivery.isBatch || !KEPT_STATUSES.has(statusOf(error))) return false;
    this.#responses.add(undefined);
    if (this.#isConnected) refuse(this.#visit, error, id);
    else this.onClose();
    return true;
  }

  send(json: string): Promise<void> | undefined {
    return this.#responses.isComplete ? undefined : this.#open().send(this.#event(json, false));
  }

  reserve(json: string): void {
    this.#responses.reserve(json, this.#visit.site.limits.maxMessageBytes);
  }

  respond(json: string | undefined): void {
    const responses = this.#responses;
    responses.add(this.#stream ? undefined : json);
    if (!responses.isComplete) {
      if (this.#stream && json) void this.send(json);
      return;
    }
    if (this.#stream) this.#stream.end(this.#event(json ?? "", true));
    else if (this.#isConnected) this.#sendWhole(responses.text);
    if (!this.#isConnected) this.onClose();
  }

  beat(now: number): void {
    if (this.#responses.isComplete || this.#admittedAt === undefined || !this.streams) return;
    const { keepAliveMs, streamAfterMs } = this.#visit.site.limits;
    this.#log?.beat(now);
    if (this.#stream) this.#stream.keepAlive(now, keepAliveMs);
    else if (now - this.#admittedAt >= streamAfterMs) this.#open().comment();
  }

  drain(): void {}

  abort(error: McpError): void {
    for (const call of this.#calls) if (!this.#responses.isComplete) call.abort(error);
  }

  onDrain(): void {
    this.#stream?.onDrain();
  }

  onClose(): void {
    this.#isConnected = false;
    this.#stream?.onClose();
    if (this.#responses.isComplete) this.#visit.site.workload.delete(this);
  }

  #sendWhole(text: string | undefined): void {
    const { exchange } = this.#visit;
    if (text && this.#accepts !== "stream") exchange.send(200, JSON_HEADERS, text);
    else if (this.streams) new EventStream(exchange).end(this.#responses.take().map(messageEvent).join(""));
    else exchange.send(202, {});
  }

  #event(json: string, isLast: boolean): string {
    return this.#log ? this.#log.add(json, isLast) : json && messageEvent(json);
  }

  #open(): EventStream {
    if (this.#stream) return this.#stream;
    const stream = new EventStream(this.#visit.exchange);
    const session = this.#conversation;
    this.#stream = stream;
    // A caller that left before its first event has no id to resume from.
    if (!this.#isConnected) stream.onClose();
    else if (session instanceof Session) {
      const { isBatch, requests } = this.#delivery;
      this.#log = new StreamLog(session, isBatch ? undefined : requests[0]?.id, () => this.#yieldToResumer());
      const priming = primingEvent(`${this.#log.name}.0`, session.profile.version);
      if (priming) void stream.send(priming);
    }
    for (const json of this.#responses.take()) void stream.send(this.#event(json, false));
    return stream;
  }

  /** The caller has given this connection up, though it may look open from here. */
  #yieldToResumer(): void {
    if (!this.#isConnected) return;
    this.onClose();
    this.#visit.exchange.destroy();
  }
}
