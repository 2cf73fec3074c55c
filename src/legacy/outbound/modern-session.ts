// A modern child. Nothing needs translating, but all callers share its two pipes.
import { cancellationOf, deriveCall, ownCall } from "../../protocol/call.js";
import { Cancellation } from "../../protocol/cancellation.js";
import { isObject } from "../../protocol/json.js";
import { filterFor, LISTEN, LISTS, topicOf } from "../../protocol/listen.js";
import { CANCELLED } from "../../protocol/messages.js";
import type { Call } from "../../protocol/service.js";
import { LOG_LEVELS, type Notification, type Result, type ServerCapabilities } from "../../protocol/types.js";
import { Meta } from "../../protocol/versions.js";
import { withResultDefaults } from "../../remote/results.js";
import { relisten } from "../../state/relisten.js";
import { forCaller, type Peer } from "./peer.js";
import type { Session, SessionContext } from "./session.js";
import { LOG, logRank, wantsLog } from "./translate.js";
import { readerOfLog, TURN_MS } from "./turns.js";
import { idleTimer } from "./waiting.js";

const FILTER_FIELDS = new Set<string>(["resourceSubscriptions", ...LISTS.map(({ field }) => field)]);

interface LogReader {
  readonly call: Call;
  isCancelled: boolean;
  notify(message: Notification): void;
}

export class ModernSession implements Session {
  readonly peer: Peer;
  readonly capabilities: ServerCapabilities;
  readonly #context: SessionContext;
  /** The calls that named a log level. The server may log for no others. */
  readonly #logReaders = new Set<LogReader>();
  /** One listen request for each change that anyone waits for. */
  readonly #watches = new Map<string, { cancellation: Cancellation; acknowledged: Promise<void> }>();

  constructor(peer: Peer, discovered: Result, context: SessionContext) {
    this.peer = peer;
    this.capabilities = isObject(discovered.capabilities) ? discovered.capabilities : {};
    this.#context = context;
    peer.listener = { onNotification: (message) => this.#receive(message) };
  }

  handle(call: Call): Promise<Result> {
    return new Promise((resolve, reject) => {
      const cancellation = cancellationOf(call);
      if (cancellation.aborted) throw cancellation.reason;
      const reader: LogReader = { call, isCancelled: false, notify: notifier(call) };
      const abort = (reason: unknown) => {
        this.peer.cancel(id);
        // Its last messages may be on their way, and must not pass for another call's.
        reader.isCancelled = true;
        if (this.#logReaders.has(reader)) idleTimer(() => this.#logReaders.delete(reader), TURN_MS);
        if (call.method === LISTEN) resolve({ resultType: "complete" });
        else reject(reason);
      };
      const leave = () => {
        cancellation.offAbort(abort);
        this.#logReaders.delete(reader);
      };
      if (call.method !== LISTEN && logRank(call) < LOG_LEVELS.length) this.#logReaders.add(reader);
      cancellation.onAbort(abort);
      const id = this.peer.send(call.method, call.params, {
        notify: reader.notify,
        resolve(result) {
          leave();
          resolve(withResultDefaults(call.method, result));
        },
        reject(error) {
          leave();
          reject(error);
        },
      });
    });
  }

  servesListen({ params }: Call): boolean {
    return isObject(params.notifications) && Object.keys(params.notifications).some((key) => !FILTER_FIELDS.has(key));
  }

  watch(change: Notification): Promise<void> {
    let watch = this.#watches.get(topicOf(change));
    if (!watch) {
      const cancellation = new Cancellation();
      watch = { cancellation, acknowledged: this.#listen(change, cancellation) };
      this.#watches.set(topicOf(change), watch);
    }
    return watch.acknowledged;
  }

  unwatch(change: Notification): void {
    this.#watches.get(topicOf(change))?.cancellation.abort();
    this.#watches.delete(topicOf(change));
  }

  notify(message: Notification): void {
    void this.peer.notify(message);
  }

  /** Resolves at the acknowledgement. If the server ends the subscription later, it is made again. */
  #listen(change: Notification, cancellation: Cancellation): Promise<void> {
    const notifications = filterFor([change]);
    const notify = this.#context.onChange;
    const call = deriveCall(ownCall(LISTEN, { notifications }), { notify }, cancellation);
    return new Promise((resolve, reject) => {
      let hasOpened = false;
      const listening = relisten({ handle: (attempt) => this.handle(attempt) }, call, {
        onOpen(_filter, afterGap) {
          hasOpened = true;
          resolve();
          if (afterGap) notify(change);
        },
        onBreak: (error) => {
          if (!hasOpened || this.peer.fault) throw error;
        },
      });
      listening.then(resolve, reject);
    });
  }

  #receive(message: Notification): void {
    const { method, params } = message;
    const subscription = isObject(params?._meta) ? params._meta[Meta.subscriptionId] : undefined;
    if (method === CANCELLED) {
      // This is how a server on stdio ends a subscription.
      const id = Number(params?.requestId);
      if (this.peer.isPending(id)) void this.peer.receive({ kind: "result", id, result: {} });
    } else if (subscription !== undefined) void this.peer.receiverOf(subscription)?.notify?.(message);
    else if (method === LOG && !this.#context.offer.mixesPrincipals) {
      const reader = readerOfLog(this.#logReaders);
      if (reader && wantsLog(reader.call, params)) reader.notify(message);
    }
  }
}

/** The pipe cannot pause for one slow reader, which misses progress and logs instead. Changes are always passed on. */
function notifier(call: Call): (message: Notification) => void {
  let isSlow = false;
  return (message) => {
    const own = isSlow && call.method !== LISTEN ? undefined : forCaller(message, call);
    const pause = own && call.notify(own);
    if (!pause) return;
    isSlow = true;
    void pause.then(() => {
      isSlow = false;
    });
  };
}
