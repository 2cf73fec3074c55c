import { parseJson, stringify } from "../protocol/json.js";
import type { Bus } from "../protocol/shared.js";
import type { Awaitable } from "../protocol/types.js";

/** Typed signals between replicas, on one topic of the Bus. */
export class Topic<Signal> {
  readonly #bus: Bus;
  readonly #name: string;

  constructor(bus: Bus, name: string) {
    this.#bus = bus;
    this.#name = name;
  }

  /** Gives the number of those who listen. */
  async send(signal: Signal): Promise<number> {
    return this.#bus.publish(this.#name, stringify(signal));
  }

  /** For a signal whose loss is made good by other means. */
  hint(signal: Signal): void {
    this.send(signal).catch(() => {});
  }

  listen(listener: (signal: Signal) => void): Awaitable<() => void> {
    return this.#bus.subscribe(this.#name, (text) => listener(parseJson(text, Number.POSITIVE_INFINITY) as Signal));
  }

  /** Sends a signal that names a topic to reply on, and waits for the first reply. */
  async request<Reply>(
    signalFor: (replyTo: string) => Signal,
    withinMs: number,
  ): Promise<Reply | "nobody" | "silence"> {
    const replyTo = `reply:${crypto.randomUUID()}`;
    let settle: (reply: Reply | "silence") => void = () => {};
    const replied = new Promise<Reply | "silence">((resolve) => {
      settle = resolve;
    });
    const stop = await new Topic<Reply>(this.#bus, replyTo).listen(settle);
    const deadline = setTimeout(() => settle("silence"), withinMs);
    try {
      return (await this.send(signalFor(replyTo))) ? await replied : "nobody";
    } finally {
      clearTimeout(deadline);
      stop();
    }
  }
}
