import type { Cancellation } from "../../protocol/cancellation.js";
import type { Limits } from "../../protocol/limits.js";
import type { Logger } from "../../protocol/logger.js";
import type { Call } from "../../protocol/service.js";
import type { Notification, Result, ServerCapabilities } from "../../protocol/types.js";
import type { Offer } from "./offer.js";
import type { Parking } from "./parking.js";
import type { Peer } from "./peer.js";
import type { Habits } from "./turns.js";

/** One live connection to a server of either generation, in the modern shape. It ends with its peer. */
export interface Session {
  readonly peer: Peer;
  readonly capabilities: ServerCapabilities;
  handle(call: Call): Promise<Result>;
  /** Whether a listen call must go to `handle`, since it asks for more than `watch` can give. */
  servesListen?(call: Call): boolean;
  /** Has the server report a change, from when this resolves. */
  watch(change: Notification): Promise<void>;
  unwatch(change: Notification): void;
  notify(message: Notification): void;
}

/** What the connections of one service have in common. */
export interface Surroundings {
  readonly limits: Limits;
  readonly logger: Logger;
  readonly parking: Parking;
  readonly habits: Habits;
}

export interface SessionContext extends Surroundings {
  readonly offer: Offer;
  onChange(change: Notification): void;
}

/** Leaves nothing open when it rejects. */
export type Connect = (context: SessionContext, attempt: Cancellation) => Promise<Session>;

/** How to reach one kind of server. */
export interface Connector {
  /** Names the server in messages. */
  readonly name: string;
  /** The same on every replica that calls this server. */
  readonly identity: string;
  /** A child is ours to keep running. A server elsewhere is called again only when someone needs it. */
  readonly isSupervised: boolean;
  readonly connect: Connect;
}
