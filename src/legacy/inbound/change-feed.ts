import { Cancellation } from "../../protocol/cancellation.js";
import { invalidParams, type McpError } from "../../protocol/errors.js";
import { changesFor, LISTEN, LISTS, RESOURCE_UPDATED, topicOf } from "../../protocol/listen.js";
import { notificationText } from "../../protocol/messages.js";
import type { Principal } from "../../protocol/service.js";
import type { Awaitable, ListenFilter, Notification } from "../../protocol/types.js";
import { relisten } from "../../state/relisten.js";
import type { Conversation } from "./conversation.js";
import { merging, type Pipe } from "./outlet.js";
import { legacyChange } from "./shapes.js";

const ALL_LISTS: ListenFilter = Object.fromEntries(LISTS.map(({ field }) => [field, true]));
/** How long a replaced listen call stays, for the changes that were already on their way through it. */
const OVERLAP_MS = 250;
/** How long a change of subscriptions waits for the service to acknowledge it. */
export const ACKNOWLEDGE_MS = 5000;

export function tooManySubscriptions(maxSubscriptions: number): McpError {
  return invalidParams(`One session may watch at most ${maxSubscriptions} resources (option maxSubscriptions)`);
}

/** A listen call that was replaced, with the changes that so far only it has told. */
interface Overlap {
  readonly listen: Cancellation;
  readonly timer: ReturnType<typeof setTimeout>;
  /** By topic. Empty for one that its successor has told. */
  readonly changes: Map<string, Notification | undefined>;
}

/** A session's list changes and resource updates, from one listen call that is replaced when its filter changes. */
export class ChangeFeed {
  readonly #conversation: Conversation;
  readonly #principal: Principal | undefined;
  readonly #sendText: (json: string) => void;
  readonly #subscriptions: () => Awaitable<Iterable<string>>;
  #uris = new Set<string>();
  #current: Cancellation | undefined;
  #overlap: Overlap | undefined;
  #lastSwap: Promise<void> = Promise.resolve();
  #nextSwap: Promise<void> | undefined;
  readonly #stopped = new Cancellation();

  constructor(
    conversation: Conversation,
    principal: Principal | undefined,
    pipe: Pick<Pipe, "send">,
    subscriptions: () => Awaitable<Iterable<string>>,
  ) {
    this.#conversation = conversation;
    this.#principal = principal;
    this.#sendText = merging((json) => (this.#stopped.aborted ? undefined : pipe.send(json)));
    this.#subscriptions = subscriptions;
  }

  /** Settles once the present subscriptions are heard. After a gap, the caller is told that all may have changed. */
  refresh(afterGap = false): Promise<void> {
    if (this.#nextSwap && !afterGap) return this.#nextSwap;
    const swap = this.#lastSwap.then(async () => {
      this.#nextSwap = undefined;
      this.#uris = new Set(await this.#subscriptions());
      if (!this.#stopped.aborted) await this.#listen(afterGap);
    });
    this.#nextSwap = swap;
    this.#lastSwap = swap.catch(() => {});
    return swap;
  }

  stop(): void {
    this.#stopped.abort();
    this.#endOverlap();
  }

  #listen(startsAfterGap: boolean): Promise<void> {
    const conversation = this.#conversation;
    const listen = new Cancellation();
    const stop = () => listen.abort();
    this.#stopped.onAbort(stop);
    listen.onAbort(() => this.#stopped.offAbort(stop));
    const notifications = this.#uris.size > 0 ? { ...ALL_LISTS, resourceSubscriptions: [...this.#uris] } : ALL_LISTS;
    const hear = (change: Notification) => this.#hear(listen, change);
    const call = conversation.ownCall(LISTEN, { notifications }, this.#principal, hear, listen);

    return new Promise((resolve) => {
      let isSettled = false;
      let isLate = startsAfterGap;
      const settle = () => {
        if (isSettled) return;
        isSettled = true;
        clearTimeout(deadline);
        this.#promote(listen);
        resolve();
      };
      const deadline = setTimeout(() => {
        isLate = true;
        settle();
      }, ACKNOWLEDGE_MS);
      const onOpen = (filter: ListenFilter, afterGap: boolean) => {
        settle();
        if (afterGap || isLate) for (const change of changesFor(filter)) hear(change);
      };
      listen.onAbort(settle);
      relisten(conversation.service, call, { onOpen, onBreak: settle })
        .catch((err) => {
          conversation.venue.logger.debug({ err }, "The service refused to tell this caller of changes");
          listen.abort();
        })
        .finally(settle);
    });
  }

  /** A listen call that was refused does not replace one that works. */
  #promote(listen: Cancellation): void {
    if (listen.aborted) return;
    this.#endOverlap();
    const replaced = this.#current;
    this.#current = listen;
    if (!replaced) return;
    this.#overlap = { listen: replaced, changes: new Map(), timer: setTimeout(() => this.#endOverlap(), OVERLAP_MS) };
  }

  #endOverlap(): void {
    const overlap = this.#overlap;
    if (!overlap) return;
    this.#overlap = undefined;
    clearTimeout(overlap.timer);
    overlap.listen.abort();
    for (const change of overlap.changes.values()) if (change) this.#send(change);
  }

  #hear(listen: Cancellation, change: Notification): void {
    const overlap = this.#overlap;
    if (listen === this.#current) {
      overlap?.changes.set(topicOf(change), undefined);
      this.#send(change);
    } else if (listen === overlap?.listen && !overlap.changes.has(topicOf(change))) {
      const isWanted = change.method !== RESOURCE_UPDATED || this.#uris.has(change.params?.uri as string);
      if (isWanted) overlap.changes.set(topicOf(change), change);
    }
  }

  #send(change: Notification): void {
    this.#sendText(notificationText(legacyChange(change)));
  }
}
