import type { Bus, Shared, Store } from "../protocol/shared.js";

/** How many old entries each write looks at. Above one, sweeping outpaces growth. */
const SWEEP_STEP = 2;

/** It needs no timer: an entry expires when it is read, or when a write sweeps past it. */
class MemoryStore implements Store {
  readonly #entries = new Map<string, { value: string; expiresAt: number }>();
  #sweep = this.#entries.keys();

  get(key: string): string | undefined {
    const entry = this.#entries.get(key);
    if (!entry || entry.expiresAt > Date.now()) return entry?.value;
    this.#entries.delete(key);
    return undefined;
  }

  set(key: string, value: string, ttlMs: number): void {
    for (let step = 0; step < SWEEP_STEP; step++) {
      const next = this.#sweep.next();
      if (next.done) this.#sweep = this.#entries.keys();
      else this.get(next.value);
    }
    this.#entries.set(key, { value, expiresAt: Date.now() + ttlMs });
  }

  delete(key: string): void {
    this.#entries.delete(key);
  }
}

class MemoryBus implements Bus {
  readonly #topics = new Map<string, Set<(message: string) => void>>();

  publish(topic: string, message: string): void {
    for (const listener of this.#topics.get(topic) ?? []) listener(message);
  }

  subscribe(topic: string, listener: (message: string) => void): () => void {
    const listeners = this.#topics.get(topic) ?? new Set();
    this.#topics.set(topic, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#topics.delete(topic);
    };
  }

  onGap(): () => void {
    return () => {};
  }
}

/** The default for a single process. */
export function inMemory(): Shared {
  return { store: new MemoryStore(), bus: new MemoryBus() };
}
