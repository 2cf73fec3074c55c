import { metaOf } from "../../protocol/call.js";
import type { Cancellation } from "../../protocol/cancellation.js";
import { ErrorCode, McpError, methodNotFound, unavailable } from "../../protocol/errors.js";
import type { JsonObject } from "../../protocol/json.js";
import {
  CANCELLED,
  errorText,
  type Message,
  notificationText,
  PROGRESS,
  peerError,
  type RequestId,
  type RequestMessage,
  requestText,
  resultText,
} from "../../protocol/messages.js";
import type { Call } from "../../protocol/service.js";
import type { Notification, Result } from "../../protocol/types.js";
import { unlessAborted } from "../../state/delay.js";
import type { Channel, Inbox, OpenChannel } from "./channel.js";

/** Whoever waits for the response to one request. */
export interface Receiver {
  resolve(result: Result): void;
  reject(error: unknown): void;
  /** Gets the notifications that name the request. */
  notify?(message: Notification): Promise<void> | void;
}

/** `origin` is known only for what arrives on a request's own stream. */
interface PeerListener {
  onRequest?(request: RequestMessage, origin?: Receiver): void;
  onNotification?(message: Notification, origin?: Receiver): Promise<void> | void;
}

/** JSON-RPC with one server, for many callers. Ids and progress tokens are ours, so no two callers' can collide. */
export class Peer implements Inbox {
  readonly channel: Channel;
  listener: PeerListener = {};
  /** Set once no more requests can be sent. A request rejected with this very error did not run. */
  fault: McpError | undefined;
  onFault: (() => void) | undefined;
  onGap: (() => void) | undefined;
  onClosed: (() => void) | undefined;
  readonly #pending = new Map<number, Receiver>();
  /** Starts above 0, which some servers take for no id when it is cancelled. */
  #lastId = 0;
  #closing: Promise<void> | undefined;

  constructor(open: OpenChannel) {
    this.channel = open(this);
  }

  get isBusy(): boolean {
    return this.#pending.size > 0;
  }

  /** Returns the id under which the request went. */
  send(method: string, params: JsonObject, receiver: Receiver): number {
    const id = ++this.#lastId;
    this.#pending.set(id, receiver);
    try {
      if (this.fault) throw this.fault;
      const meta = metaOf({ params });
      const sent = meta.progressToken === undefined ? params : { ...params, _meta: { ...meta, progressToken: id } };
      void this.channel.send(requestText(id, method, sent), id);
    } catch (error) {
      this.fail(id, error);
    }
    return id;
  }

  request(method: string, params: JsonObject = {}, cancellation?: Cancellation): Promise<Result> {
    return new Promise((resolve, reject) => {
      const id = this.send(method, params, { resolve, reject });
      cancellation?.onAbort((reason) => {
        this.cancel(id);
        reject(reason);
      });
    });
  }

  /** A request that we can do without. It resolves in any case, and is not waited for past `limitMs`. */
  tryRequest(method: string, params: JsonObject | undefined, limitMs: number): Promise<void> {
    return new Promise((resolve) => {
      const done = () => resolve(clearTimeout(timer));
      const timer = setTimeout(() => this.fail(id, undefined), limitMs);
      const id = this.send(method, params ?? {}, { resolve: done, reject: done });
    });
  }

  /** A response that still comes is dropped. */
  cancel(id: number): void {
    if (!this.#pending.has(id)) return;
    this.channel.abandon?.(id);
    void this.notify({ method: CANCELLED, params: { requestId: id, reason: "The caller cancelled the request" } });
    this.#take(id);
  }

  /** Stops waiting for every response, without a word to the server or to the receivers. */
  forgetAll(): void {
    this.#pending.clear();
  }

  notify(message: Notification): Promise<unknown> | undefined {
    return this.fault ? undefined : this.channel.send(notificationText(message));
  }

  /** Responds to a request of the server's. Resolves with the error if the server did not take it. */
  answer(id: RequestId, outcome: Result | McpError): Promise<unknown> | undefined {
    if (this.#closing) return undefined;
    return this.channel.send(outcome instanceof McpError ? errorText(id, outcome) : resultText(id, outcome));
  }

  /** The receiver of the request that a server names by id or by token. Some echo a number as a string. */
  receiverOf(id: unknown): Receiver | undefined {
    return typeof id === "number" || typeof id === "string" ? this.#pending.get(Number(id)) : undefined;
  }

  receive(message: Message, via?: number): Promise<void> | void {
    if (message.kind === "result") return this.#take(Number(message.id))?.resolve(message.result);
    if (message.kind === "error") {
      // An error that names no request of ours belongs to the one that it came back on.
      const id = Number.isInteger(Number(message.id)) ? Number(message.id) : via;
      return id === undefined ? undefined : this.fail(id, peerError(message.error));
    }
    const origin = this.receiverOf(via);
    if (message.kind === "notification") {
      const notification = { method: message.method, params: message.params };
      if (message.method === PROGRESS) return this.receiverOf(message.params?.progressToken)?.notify?.(notification);
      return this.listener.onNotification?.(notification, origin);
    }
    if (message.method === "ping") return void this.answer(message.id, {});
    if (this.listener.onRequest) return this.listener.onRequest(message, origin);
    return void this.answer(message.id, methodNotFound(message.method));
  }

  isPending(id: number): boolean {
    return this.#pending.has(id);
  }

  fail(id: number, error: unknown): void {
    this.#take(id)?.reject(error);
  }

  lose(reason: string, id?: number): void {
    this.#setFault(reason);
    if (id !== undefined) this.fail(id, this.fault);
    if (!this.isBusy) void this.close();
  }

  end(reason: string): void {
    void this.close(reason);
  }

  gap(): void {
    this.onGap?.();
  }

  close(reason = "The connection to the server was closed"): Promise<void> {
    this.#setFault(reason);
    this.#closing ??= this.channel.close().finally(() => this.onClosed?.());
    const receivers = [...this.#pending.values()];
    this.#pending.clear();
    for (const receiver of receivers) receiver.reject(outcomeUnknown(reason));
    return this.#closing;
  }

  #setFault(reason: string): void {
    if (this.fault) return;
    this.fault = unavailable(reason);
    this.onFault?.();
  }

  #take(id: number): Receiver | undefined {
    const receiver = this.#pending.get(id);
    this.#pending.delete(id);
    if (receiver && this.fault && !this.isBusy) void this.close();
    return receiver;
  }
}

/** Runs a handshake. If it fails or is aborted, the peer is closed; no call has run, and the error says so. */
export async function withPeer<T>(peer: Peer, attempt: Cancellation, handshake: () => Promise<T>): Promise<T> {
  try {
    return await unlessAborted(attempt, handshake());
  } catch (error) {
    const isBroken = error instanceof McpError && error.code === ErrorCode.OutcomeUnknown;
    const failure = isBroken ? (peer.fault ?? unavailable(error.message)) : error;
    await peer.close();
    throw failure;
  }
}

export function outcomeUnknown(reason: string): McpError {
  return new McpError(ErrorCode.OutcomeUnknown, `${reason}, so the outcome of the call is unknown`);
}

/** A notification as its caller must see it: progress goes back under the caller's own token, or not at all. */
export function forCaller(message: Notification, call: Call): Notification | undefined {
  if (message.method !== PROGRESS) return message;
  const { progressToken } = metaOf(call);
  return progressToken === undefined ? undefined : { method: PROGRESS, params: { ...message.params, progressToken } };
}
