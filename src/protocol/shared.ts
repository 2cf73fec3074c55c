import type { Awaitable } from "./types.js";

/** Expiring strings that every replica sees. Memory answers at once; Redis answers with promises. */
export interface Store {
  get(key: string): Awaitable<string | undefined>;
  set(key: string, value: string, ttlMs: number): Awaitable<void>;
  delete(key: string): Awaitable<void>;
}

/** Messages to whoever listens now, on any replica, this one included. Nothing is kept. */
export interface Bus {
  publish(topic: string, message: string): Awaitable<void>;
  /** Settles once the listener is sure to hear what is published, with the function that removes it. */
  subscribe(topic: string, listener: (message: string) => void): Awaitable<() => void>;
  /** Calls back after a time in which messages may have been lost. Returns the function that removes it. */
  onGap(listener: () => void): () => void;
}

/** The counts behind rate limits: one table for each limit, which is emptied `windowMs` after its first count. */
export interface Counters {
  /** Adds one to a key. While the table holds `maxKeys`, a key that it lacks is counted as the empty string. */
  add(table: string, key: string, windowMs: number, maxKeys: number): Awaitable<{ count: number; resetInMs: number }>;
}

/** What replicas have in common. */
export interface Shared {
  readonly store: Store;
  readonly bus: Bus;
  /** Without them, each replica counts alone. */
  readonly counters?: Counters;
}
