// Carries a retry over the Bus to the replica that parked its call, and carries back all that follows.
import { cancellationOf, createCall } from "../../protocol/call.js";
import { Cancellation } from "../../protocol/cancellation.js";
import { ErrorCode, McpError } from "../../protocol/errors.js";
import { type JsonObject, parseJson, stringify } from "../../protocol/json.js";
import type { Call, Principal } from "../../protocol/service.js";
import type { Bus } from "../../protocol/shared.js";
import type { Notification, Result } from "../../protocol/types.js";
import { outcomeUnknown } from "./peer.js";
import type { Timer } from "./waiting.js";

const HEARTBEAT_MS = 500;
/** A replica that says nothing for this long is gone. */
const SILENCE_MS = 3000;

/** The digit is the version of the messages below. */
const topicOf = (address: string) => `parked:1:${address}`;

type ToHolder =
  | { kind: "resume"; from: string; method: string; params: JsonObject; principal?: Principal; caller?: string }
  | { kind: "cancel"; from: string };

type FromHolder =
  | { kind: "alive" }
  | { kind: "notification"; message: Notification }
  | { kind: "result"; result: Result }
  | { kind: "error"; error: Pick<McpError, "code" | "message" | "data" | "status" | "retryAfterMs" | "fromPeer"> };

export class Relay {
  readonly #bus: Bus;
  readonly #resume: (retry: Call) => Promise<Result>;
  /** The retries that we run for other replicas, by the address that each is answered at. */
  readonly #guests = new Map<string, Cancellation>();
  #serving: Promise<() => void> | undefined;

  constructor(bus: Bus, resume: (retry: Call) => Promise<Result>) {
    this.#bus = bus;
    this.#resume = resume;
  }

  /** Starts to take retries for this replica, if it has not yet. */
  async serve(replica: string): Promise<void> {
    try {
      this.#serving ??= this.#subscribe<ToHolder>(replica, (message) => {
        if (message.kind === "resume") void this.#host(message);
        else this.#guests.get(message.from)?.abort();
      });
      await this.#serving;
    } catch (error) {
      this.#serving = undefined;
      throw error;
    }
  }

  async forward(replica: string, retry: Call): Promise<Result> {
    const { method, params, caller } = retry;
    const principal = retry.principal && { issuer: retry.principal.issuer, subject: retry.principal.subject };
    const from = crypto.randomUUID();
    let hear: (message: FromHolder) => void = () => {};
    const unsubscribe = await this.#subscribe<FromHolder>(from, (message) => hear(message));
    let silence: Timer | undefined;
    let giveUp: (reason: unknown) => void = () => {};
    try {
      return await new Promise<Result>((resolve, reject) => {
        giveUp = (reason) => {
          this.#publish(replica, { kind: "cancel", from }).catch(() => {});
          reject(reason);
        };
        hear = (message) => {
          clearTimeout(silence);
          silence = setTimeout(() => giveUp(outcomeUnknown("The replica that held the call is gone")), SILENCE_MS);
          if (message.kind === "notification") void retry.notify(message.message);
          else if (message.kind === "result") resolve(message.result);
          else if (message.kind === "error")
            reject(new McpError(message.error.code, message.error.message, message.error));
        };
        hear({ kind: "alive" });
        this.#publish(replica, { kind: "resume", from, method, params, principal, caller }).catch(reject);
        cancellationOf(retry).onAbort(giveUp);
      });
    } finally {
      hear = () => {};
      clearTimeout(silence);
      cancellationOf(retry).offAbort(giveUp);
      unsubscribe();
    }
  }

  async close(): Promise<void> {
    const unsubscribe = await this.#serving?.catch(() => undefined);
    unsubscribe?.();
  }

  async #host({ from, method, params, principal, caller }: Extract<ToHolder, { kind: "resume" }>): Promise<void> {
    // What cannot be published is noticed at the other end, as silence.
    const tell = (message: FromHolder) => void this.#publish(from, message).catch(() => {});
    const notify = (message: Notification) => tell({ kind: "notification", message });
    const cancellation = new Cancellation();
    const heartbeat = setInterval(() => tell({ kind: "alive" }), HEARTBEAT_MS);
    this.#guests.set(from, cancellation);
    try {
      const result = await this.#resume(createCall({ method, params, principal, caller, notify }, cancellation));
      tell({ kind: "result", result });
    } catch (thrown) {
      const error = thrown instanceof McpError ? thrown : new McpError(ErrorCode.InternalError, "Internal error");
      const { code, message, data, status, retryAfterMs, fromPeer } = error;
      tell({ kind: "error", error: { code, message, data, status, retryAfterMs, fromPeer } });
    } finally {
      clearInterval(heartbeat);
      this.#guests.delete(from);
    }
  }

  async #publish(address: string, message: ToHolder | FromHolder): Promise<void> {
    await this.#bus.publish(topicOf(address), stringify(message));
  }

  async #subscribe<T>(address: string, listener: (message: T) => void): Promise<() => void> {
    return this.#bus.subscribe(topicOf(address), (text) => listener(parseJson(text, Number.POSITIVE_INFINITY) as T));
  }
}
