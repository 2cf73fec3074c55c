import type { McpError } from "../../protocol/errors.js";
import type { Limits } from "../../protocol/limits.js";
import type { Logger } from "../../protocol/logger.js";
import { notificationText, type RequestId } from "../../protocol/messages.js";
import type { Notification } from "../../protocol/types.js";

/** Senders that wait stay near `maxQueuedBytes`. Past this multiple, none is waiting. */
const UNAWAITED_FACTOR = 16;

/** A way to send a caller messages. */
export interface Pipe {
  readonly queuedBytes: number;
  /** Returns a promise, which never rejects, while the reader is behind. */
  send(json: string): Promise<void> | undefined;
}

/** Where all goes that belongs to the requests of one POST, or of one line. */
export interface Outlet extends Pipe {
  /** False if nothing but the response can reach the caller. */
  readonly streams: boolean;
  /** A request has passed admission. */
  admit(): void;
  /** Offers a refusal from before admission. True if it went out as an HTTP status, which ends the request. */
  refuse(error: McpError, id: RequestId): boolean;
  /** Throws if there is no room for this result. */
  reserve(json: string): void;
  /** Ends a request. One that its caller cancelled has no response. */
  respond(json: string | undefined): void;
}

const warned = new WeakSet<Pipe>();

/** Sends a call's notification, unless its sender has long ignored that the reader is behind. */
export function notifyWithin(
  pipe: Pipe,
  message: Notification,
  limits: Limits,
  logger: Logger,
): Promise<void> | undefined {
  if (pipe.queuedBytes <= limits.maxQueuedBytes * UNAWAITED_FACTOR) return pipe.send(notificationText(message));
  if (!warned.has(pipe))
    logger.warn({}, "Dropping notifications for a slow reader: await each send (option maxQueuedBytes)");
  warned.add(pipe);
  return undefined;
}

/** For changes, whose senders never wait: while the reader is behind they are held here, and repeats merge. */
export function merging(send: Pipe["send"]): (json: string) => void {
  let held: Set<string> | undefined;
  return function sendOrHold(json) {
    if (held) {
      held.add(json);
      return;
    }
    const drained = send(json);
    if (!drained) return;
    const waiting = new Set<string>();
    held = waiting;
    void drained.then(() => {
      held = undefined;
      for (const change of waiting) sendOrHold(change);
    });
  };
}
