import { McpError } from "../protocol/errors.js";
import type { Call, Service } from "../protocol/service.js";
import type { Awaitable, Result } from "../protocol/types.js";
import { Availability, type AvailabilitySettings, isFault } from "./availability.js";

/** A call is admitted a moment before it runs, and counts as running only then. */
const RETIRE_CHECK_MS = 1000;

/** One destination's Service. It outlives a reload that leaves the way to reach it as it was. */
export class Upstream {
  readonly service: Service;
  readonly availability: Availability;
  readonly #server: string;
  #calls = 0;
  #retiring: ReturnType<typeof setInterval> | undefined;
  #closed: Promise<void> | undefined;

  constructor(service: Service, settings: AvailabilitySettings) {
    this.service = service;
    this.availability = new Availability(service, settings);
    this.#server = settings.server;
  }

  admit(call: Call): Awaitable<void> {
    const admission = this.service.admit?.(call);
    return admission && this.#track(call, () => admission);
  }

  handle(call: Call): Promise<Result> {
    return this.#track(call, () => this.service.handle(call));
  }

  /** Closes once its calls have ended. */
  retire(onClosed: () => void): void {
    this.availability.stop();
    this.#retiring = setInterval(() => {
      if (this.#calls === 0) this.close().then(onClosed, onClosed);
    }, RETIRE_CHECK_MS);
    this.#retiring.unref?.();
  }

  /** Lets go of the Service, and leaves it open. */
  abandon(): void {
    clearInterval(this.#retiring);
    this.availability.stop();
  }

  close(): Promise<void> {
    this.abandon();
    this.#closed ??= (async () => this.service.close?.())();
    return this.#closed;
  }

  async #track<T>(call: Call, work: () => Promise<T>): Promise<T> {
    this.#calls++;
    try {
      return await work();
    } catch (error) {
      if (!isFault(error)) throw error;
      this.availability.check(call);
      throw new McpError(error.code, `Server "${this.#server}": ${error.message}`, { ...error, cause: error });
    } finally {
      this.#calls--;
    }
  }
}
