import { capabilitiesOf, ownCall } from "../../protocol/call.js";
import { unavailable } from "../../protocol/errors.js";
import type { Limits } from "../../protocol/limits.js";
import { defaultLogger } from "../../protocol/logger.js";
import { type Call, principalKey, type Service } from "../../protocol/service.js";
import type { Notification, Result } from "../../protocol/types.js";
import { withReplicaChanges } from "../../state/replica-changes.js";
import { type Audience, offerFor } from "./offer.js";
import type { ConnectionOptions } from "./options.js";
import { Parking } from "./parking.js";
import type { Connector, Surroundings } from "./session.js";
import { Supervisor } from "./supervisor.js";
import { Habits } from "./turns.js";
import { idleTimer, type Timer } from "./waiting.js";

type Sender = Pick<Call, "principal" | "caller">;

/** Principals' keys are JSON or empty, so none is like these. */
const EVERYONE = "everyone";
const BARE_HOSTS = "hosts {}";
const callerKey = (caller: string) => `caller ${caller}`;

/** The children or upstream sessions of one server, shared out among callers as `isolate` says. */
export function createPool(connector: Connector, options: ConnectionOptions, limits: Limits): Service {
  const { shared, isolate } = options;
  const pool = new Pool(connector, options, limits);
  const service: Service = {
    handle: (call) => pool.handle(call),
    notify: (message, sender) => pool.notify(message, sender),
    release: (caller) => pool.release(caller),
    healthy: () => pool.healthy(),
    close: () => pool.close(),
  };
  return shared && isolate !== "session" ? withReplicaChanges(service, shared.bus, connector.identity) : service;
}

class Pool {
  readonly #members = new Map<string, Supervisor>();
  /** By caller. A host's first call settles which member it uses, whatever its later calls declare. */
  readonly #hostKeys = new Map<string, string>();
  readonly #closing = new Set<Promise<void>>();
  readonly #connector: Connector;
  readonly #options: ConnectionOptions;
  readonly #surroundings: Surroundings;
  #sweep: Timer | undefined;
  #isClosed = false;

  constructor(connector: Connector, options: ConnectionOptions, limits: Limits) {
    this.#connector = connector;
    this.#options = options;
    const logger = options.logger ?? defaultLogger;
    this.#surroundings = { limits, logger, parking: new Parking(options, limits), habits: new Habits() };
  }

  handle(call: Call): Promise<Result> {
    try {
      return this.#memberFor(call).handle(call);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  notify(message: Notification, sender: Sender = {}): void {
    this.#members.get(this.#keyOf(sender))?.notify(message);
  }

  release(caller: string): void {
    this.#surroundings.parking.release(caller);
    this.#hostKeys.delete(caller);
    this.#remove(callerKey(caller));
  }

  async healthy(): Promise<boolean> {
    if (this.#isClosed) return false;
    if (this.#members.size === 0) {
      return this.#connector.isSupervised || this.#memberFor(ownCall("server/discover")).healthy();
    }
    return (await Promise.all([...this.#members.values()].map((member) => member.healthy()))).includes(true);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#sweep);
    const parked = this.#surroundings.parking.close();
    for (const key of this.#members.keys()) this.#remove(key);
    await Promise.all([parked, ...this.#closing]);
  }

  #memberFor(call: Call): Supervisor {
    const { host, caller } = call;
    let key: string | undefined;
    if (host && caller !== undefined && !this.#hostKeys.has(caller)) {
      // Hosts that declare the same may share a member, but roots are each one's own.
      const capabilities = capabilitiesOf(call);
      const hostKey = capabilities.roots ? callerKey(caller) : `hosts ${JSON.stringify(capabilities)}`;
      // A modern host may probe without declaring anything, which says nothing of its calls.
      if (call.method !== "server/discover" || hostKey !== BARE_HOSTS) {
        this.#hostKeys.set(caller, hostKey);
        const isSpare = ![...this.#hostKeys.values()].includes(BARE_HOSTS) || this.#options.isolate === "session";
        if (isSpare && !this.#members.get(BARE_HOSTS)?.isBusy) this.#remove(BARE_HOSTS);
      } else if (!call.principal) key = hostKey;
    }
    key ??= this.#keyOf(call);
    return this.#members.get(key) ?? this.#add(key, call);
  }

  #keyOf({ caller, principal }: Sender): string {
    const { isolate } = this.#options;
    if (caller !== undefined) {
      const key = isolate === "session" ? callerKey(caller) : !principal && this.#hostKeys.get(caller);
      if (key) return key;
    }
    return isolate === "shared" && (principal || this.#members.has(EVERYONE)) ? EVERYONE : principalKey(principal);
  }

  #add(key: string, call: Call): Supervisor {
    if (this.#isClosed) throw unavailable(`The connection to ${this.#connector.name} was closed`);
    // A member that was started before anyone had signed in has declared questions, so it cannot serve everyone.
    if (key === EVERYONE && !this.#members.get("")?.isBusy) this.#remove("");
    const { maxChildren } = this.#surroundings.limits;
    if (this.#members.size >= maxChildren) {
      const [longestIdle] = this.#idle();
      if (!longestIdle) throw unavailable(`All ${maxChildren} connections to the server are busy (option maxChildren)`);
      this.#remove(longestIdle[0]);
    }
    let audience: Audience = key === principalKey(call.principal) ? "principal" : "caller";
    if (key === EVERYONE) audience = "everyone";
    const member = new Supervisor(this.#connector, this.#surroundings, offerFor(call, audience, this.#options.roots));
    this.#members.set(key, member);
    this.#scheduleSweep();
    return member;
  }

  #remove(key: string): void {
    const closing = this.#members.get(key)?.close();
    if (!closing) return;
    this.#members.delete(key);
    this.#closing.add(closing);
    void closing.then(() => this.#closing.delete(closing));
  }

  /** The longest idle comes first. */
  #idle(): [string, Supervisor][] {
    return [...this.#members]
      .filter(([, member]) => !member.isBusy)
      .sort(([, a], [, b]) => a.lastUsedAt - b.lastUsedAt);
  }

  #scheduleSweep(): void {
    if (this.#sweep || this.#members.size < 2) return;
    const { childIdleMs } = this.#surroundings.limits;
    const sweep = () => {
      this.#sweep = undefined;
      for (const [key, { lastUsedAt }] of this.#idle()) {
        if (this.#members.size > 1 && Date.now() - lastUsedAt >= childIdleMs) this.#remove(key);
      }
      this.#scheduleSweep();
    };
    this.#sweep = idleTimer(sweep, Math.max(childIdleMs / 10, 10));
  }
}
