// The seam between a conversation with a server and what carries it: stdio, Streamable HTTP or HTTP+SSE.
import type { Message } from "../../protocol/messages.js";

export interface Channel {
  /**
   * Sends a message; `id` is given for a request. It never rejects: a request's failure goes to `Inbox.fail`,
   * and for any other message it resolves with the error.
   */
  send(text: string, id?: number): Promise<unknown> | undefined;
  /** Lets go of whatever is held for a request that was cancelled. */
  abandon?(id: number): void;
  /** Learns the revision that `initialize` settled on. */
  useVersion?(version: string): void;
  /** Opens the stream for messages outside any request, where that is a separate step. It waits only briefly. */
  listen?(): Promise<unknown>;
  /** True when every message arrives on the stream of its own request. */
  readonly namesEveryCall?: boolean;
  close(): Promise<void>;
}

/** Where a channel reports. A `reason` is a sentence about the server, without its full stop. */
export interface Inbox {
  /** `via` is the request on whose own stream it came. That stream may pause for the promise. */
  receive(message: Message, via?: number): Promise<void> | void;
  isPending(id: number): boolean;
  fail(id: number, error: unknown): void;
  /** The server has forgotten the session, and so did not run request `id`. Other requests meet their own ends. */
  lose(reason: string, id?: number): void;
  /** Nothing more can arrive. */
  end(reason: string): void;
  /** Notifications may have been missed. */
  gap(): void;
}

export type OpenChannel = (inbox: Inbox) => Channel;
