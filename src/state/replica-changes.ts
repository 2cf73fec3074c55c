// Each replica has its own child or upstream session, and a change is told only by the one that made it. So replicas
// say what their listeners want, and the others listen to their own connections for it and pass on what they hear.
import { cancellationOf, deriveCall, ownCall } from "../protocol/call.js";
import { Cancellation } from "../protocol/cancellation.js";
import { ACKNOWLEDGED, changesFor, filterFor, LISTEN, topicOf, topicsOf } from "../protocol/listen.js";
import { type Call, type Principal, principalKey, type Service } from "../protocol/service.js";
import type { Bus } from "../protocol/shared.js";
import type { ListenFilter, Notification, Result } from "../protocol/types.js";
import { Listeners } from "./listeners.js";
import { relisten } from "./relisten.js";
import { Topic } from "./topic.js";

const REPEAT_MS = 10_000;
/** A want that has not been repeated for this long is over, or its replica is. */
const LEASE_MS = 3 * REPEAT_MS;
/** How long an acknowledgement waits for the other replicas to be listening. */
const READY_MS = 2000;

interface Want {
  readonly principal: Principal | undefined;
  readonly change: Notification;
}

type Signal = { from: string } & (
  | { kind: "hello" }
  | { kind: "want"; wants: Want[]; token?: string }
  | { kind: "ready"; token: string }
  | { kind: "change"; audience: string; change: Notification }
);

/** `identity` is the same on every replica, and tells this server from others. Only its digest is sent. */
export function withReplicaChanges(service: Service, bus: Bus, identity: string): Service {
  const changes = new ReplicaChanges(service, bus, identity);
  return {
    ...service,
    handle: (call) => (call.method === LISTEN && !call.host ? changes.listen(call) : service.handle(call)),
    async close() {
      changes.close();
      await service.close?.();
    },
  };
}

class ReplicaChanges {
  readonly #service: Service;
  readonly #self = crypto.randomUUID();
  readonly #topic: Promise<Topic<Signal>>;
  readonly #closed = new Cancellation();
  /** By principal, since a change never crosses from one to another. */
  readonly #listeners = new Map<string, Listeners>();
  readonly #wants = new Set<Want>();
  /** What we listen to for other replicas. */
  readonly #errands = new Map<string, { listen: Cancellation; opened: Promise<void>; until: number }>();
  readonly #onReady = new Map<string, () => void>();
  #joining: Promise<void> | undefined;

  constructor(service: Service, bus: Bus, identity: string) {
    this.#service = service;
    this.#topic = digestOf(identity).then((digest) => new Topic(bus, `upstream:${digest}`));
    const timer = setInterval(() => this.#upkeep(), REPEAT_MS);
    timer.unref?.();
    this.#closed.onAbort(() => clearInterval(timer));
    const onGap = () => {
      this.#upkeep();
      void this.#send({ kind: "hello", from: this.#self });
      for (const listeners of this.#listeners.values()) listeners.refreshAll();
    };
    this.#closed.onAbort(bus.onGap(onGap));
    void this.#join();
  }

  /** Holds the service's acknowledgement back until the other replicas listen too. */
  async listen(call: Call): Promise<Result> {
    const ended = new Cancellation();
    let isAcknowledged = false;
    const passOn = (message: Notification) => {
      isAcknowledged = true;
      return call.notify(message);
    };
    const notify = (message: Notification) => {
      if (message.method !== ACKNOWLEDGED) return isAcknowledged ? call.notify(message) : undefined;
      const filter = (message.params?.notifications ?? {}) as ListenFilter;
      if (changesFor(filter).length === 0) return passOn(message);
      return void this.#listenElsewhere(deriveCall(call, { notify: passOn }, ended), filter);
    };
    cancellationOf(call).onAbort(() => ended.abort());
    return this.#service.handle(deriveCall(call, { notify })).finally(() => ended.abort());
  }

  close(): void {
    this.#closed.abort();
    for (const { listen } of this.#errands.values()) listen.abort();
  }

  async #listenElsewhere(call: Call, filter: ListenFilter): Promise<void> {
    const audience = principalKey(call.principal);
    const principal = call.principal && { issuer: call.principal.issuer, subject: call.principal.subject };
    const listeners = this.#listeners.get(audience) ?? new Listeners((change) => this.#want({ principal, change }));
    this.#listeners.set(audience, listeners);
    await listeners.listen(call, filter);
    if (this.#listeners.get(audience)?.size === 0) this.#listeners.delete(audience);
  }

  async #want(want: Want): Promise<() => void> {
    const token = crypto.randomUUID();
    let deadline: ReturnType<typeof setTimeout> | undefined;
    let missing = 0;
    this.#wants.add(want);
    await this.#join();
    await new Promise<void>((resolve) => {
      // Replies may arrive before we know how many to expect, so the count runs below zero until then.
      const count = (change: number) => {
        missing += change;
        if (missing === 0 || (change >= 0 && missing < 0)) resolve();
      };
      deadline = setTimeout(resolve, READY_MS);
      this.#onReady.set(token, () => count(-1));
      void this.#send({ kind: "want", from: this.#self, wants: [want], token }).then(count);
    });
    clearTimeout(deadline);
    this.#onReady.delete(token);
    return () => this.#wants.delete(want);
  }

  #hear(signal: Signal): void {
    const from = this.#self;
    const isOwn = signal.from === from;
    if (signal.kind === "ready") this.#onReady.get(signal.token)?.();
    else if (signal.kind === "want") {
      const { wants, token } = signal;
      const opened = Promise.all(isOwn ? [] : wants.map((want) => this.#runErrand(want)));
      if (token) void opened.then(() => this.#send({ kind: "ready", from, token }));
    } else if (isOwn) return;
    else if (signal.kind === "hello") this.#repeatWants();
    else this.#listeners.get(signal.audience)?.deliver(signal.change, undefined, topicsOf(signal.change));
  }

  #runErrand({ principal, change }: Want): Promise<void> {
    const audience = principalKey(principal);
    const key = `${audience} ${topicOf(change)}`;
    const listen = new Cancellation();
    const open = (resolve: () => void) => {
      const notifications = filterFor([change]);
      const notify = (heard: Notification) =>
        void this.#send({ kind: "change", from: this.#self, audience, change: heard });
      const call = deriveCall(ownCall(LISTEN, { notifications }, principal, listen), { notify });
      relisten(this.#service, call, { onOpen: resolve, onBreak: resolve }).then(resolve, resolve);
    };
    const errand = this.#errands.get(key) ?? {
      listen,
      opened: new Promise<void>((resolve) => open(() => resolve())),
      until: 0,
    };
    errand.until = Date.now() + LEASE_MS;
    this.#errands.set(key, errand);
    return errand.opened;
  }

  #upkeep(): void {
    void this.#join();
    this.#repeatWants();
    for (const [key, { listen, until }] of this.#errands) {
      if (until > Date.now()) continue;
      this.#errands.delete(key);
      listen.abort();
    }
  }

  #repeatWants(): void {
    if (this.#wants.size > 0) void this.#send({ kind: "want", from: this.#self, wants: [...this.#wants] });
  }

  #join(): Promise<void> {
    const join = async () => {
      this.#closed.onAbort(await (await this.#topic).listen((signal) => this.#hear(signal)));
      await this.#send({ kind: "hello", from: this.#self });
    };
    this.#joining ??= join().catch(() => {
      this.#joining = undefined;
    });
    return this.#joining;
  }

  /** Gives the number of replicas that heard it. What is lost while the Bus is down is made good after the gap. */
  async #send(signal: Signal): Promise<number> {
    return (await this.#topic).send(signal).catch(() => 0);
  }
}

async function digestOf(text: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return btoa(String.fromCharCode(...new Uint8Array(digest, 0, 18)));
}
