import { andThen } from "../protocol/and-then.js";
import { cancelled, ErrorCode, McpError } from "../protocol/errors.js";
import { resolveLimits } from "../protocol/limits.js";
import { LISTEN } from "../protocol/listen.js";
import { defaultLogger, type Logger } from "../protocol/logger.js";
import { type Call, principalKey, type Service } from "../protocol/service.js";
import type { Shared } from "../protocol/shared.js";
import { admitting } from "../state/admission.js";
import { memoryCounters } from "../state/counters.js";
import { Listeners } from "../state/listeners.js";
import { shareListens } from "../state/shared-listens.js";
import type { Health } from "./availability.js";
import { type CheckedConfig, type Destination, type GatewayConfig, slugOf } from "./config.js";
import { OpenListens } from "./listens.js";
import { Member } from "./member.js";
import { listenToMember } from "./member-listen.js";
import { Merge } from "./merge.js";
import { listenToMerge } from "./merged-listen.js";
import { reviewRules } from "./rule-review.js";
import { Upstream } from "./upstream.js";
import { createUpstreams } from "./upstreams.js";

/** Makes the Service for a URL or a command. Nothing is sent or started yet. */
type Connect = (destination: Destination, server: string) => Service;

export interface JoinOptions extends Pick<Destination, "isolate"> {
  /** What replicas have in common: rate limits, legacy sessions and calls that wait for an answer. Default: memory. */
  shared?: Shared;
  logger?: Logger;
  /** How long a merged list waits for one server. Default 5 s. */
  listWaitMs?: number;
  /** The buckets of one rate limit. Further values share one until the window ends. Default 100,000. */
  maxRateBuckets?: number;
  /** Gets each checked configuration just before it is put to use, at the start and on a reload. */
  onConfig?(config: CheckedConfig): void;
}

export interface ServerStatus extends Health {
  /** As in its path. */
  name: string;
  /** In the order of the configuration. */
  routes: Health[];
}

export interface Gateway extends Service {
  /** How each server is doing. The causes are for operators, not for callers. */
  status(): Promise<ServerStatus[]>;
  /** Changes to this configuration, or reads the file again. Running calls go on. A bad one rejects and changes nothing. */
  reload(config?: GatewayConfig): Promise<void>;
  close(): Promise<void>;
}

export interface Joined extends Omit<Gateway, "reload"> {
  apply(config: CheckedConfig): void;
}

/** Joins servers into one Service, with each also mounted under its name. It has none until `apply` is called. */
export function joinServers(connect: Connect, options: JoinOptions): Joined {
  const { shared, logger = defaultLogger } = options;
  const limits = resolveLimits(options);
  const settings = { limits, logger, counters: shared?.counters ?? memoryCounters() };
  const upstreams = createUpstreams(open);
  const listens = new OpenListens();
  /** The merge's listeners, who are told to list again when a server is back. */
  const returns = new Listeners(() => () => {});
  let merge = new Merge([], settings);
  let mounts = new Map<string, Service>();
  let isolatesSessions = false;
  let isClosed = false;

  function open(server: string, destination: Destination): Upstream {
    const { service = connect(destination, server), command, isolate = options.isolate } = destination;
    const isPerPrincipal = command !== undefined && isolate !== "shared";
    return new Upstream(service, { ...limits, logger, server, isPerPrincipal, onReturn: () => onReturn(server) });
  }

  function onReturn(server: string): void {
    const member = merge.get(server);
    if (member) void reviewRules(member);
    returns.refreshAll();
  }

  /** Listeners share a stream only if no server could tell them apart. */
  function audienceOf({ principal, caller }: Call): string {
    return JSON.stringify([
      principalKey(principal),
      principal?.credentialId,
      principal?.scopes,
      isolatesSessions && caller,
    ]);
  }

  function sharedListen(listen: Service["handle"]): Service["handle"] {
    return shareListens((call) => (isClosed ? Promise.reject(closed()) : listens.run(call, listen)), audienceOf);
  }

  function release(caller: string): void {
    for (const { service } of upstreams.all()) service.release?.(caller);
  }

  /** It looks its server up for each call, so a session that holds it sees every reload. */
  function mount(name: string): Service {
    function member(): Member {
      const found = merge.get(name);
      if (found) return found;
      throw new McpError(ErrorCode.InvalidRequest, `Server "${name}" is no longer configured`, { status: 404 });
    }
    const listen = sharedListen((call) => listenToMember(member(), call));
    const prepareListen = (call: Call) => andThen(member().police(call), () => () => listen(call));
    return {
      ...admitting((call) => (call.method === LISTEN ? prepareListen(call) : member().prepare(call))),
      notify: (message, sender) => merge.get(name)?.notify(message, sender),
      release,
      shared,
    };
  }

  const listen = sharedListen((call) => listenToMerge(merge, returns, call));
  return {
    ...admitting((call) => (call.method === LISTEN ? () => listen(call) : merge.prepare(call))),
    mounted: (name) => mounts.get(name),
    release,
    shared,

    notify(message, sender) {
      for (const member of merge.members) member.notify(message, sender);
    },

    async healthy() {
      const verdicts = merge.members.flatMap(({ router }) => router.targets.map(({ upstream }) => healthOf(upstream)));
      const working = verdicts.map(async (verdict) => (await verdict).state !== "down" || Promise.reject());
      return working.length === 0 || Promise.any(working).catch(() => false);
    },

    status() {
      const statusOf = async ({ name, router }: Member) => {
        const [own, ...routes] = await Promise.all(router.targets.map(({ upstream }) => healthOf(upstream)));
        return { name, ...(own as Health), routes };
      };
      return Promise.all(merge.members.map(statusOf));
    },

    apply(config) {
      if (isClosed) throw closed();
      options.onConfig?.(config);
      const members = upstreams
        .replace(Object.entries(config.mcpServers).map(([name, server]) => [slugOf(name), server]))
        .map(({ name, config, router }) => new Member(name, config, router, settings));
      merge = new Merge(members, settings);
      mounts = new Map(members.map(({ name }) => [name, mounts.get(name) ?? mount(name)]));
      isolatesSessions = members.some(({ config }) => (config.isolate ?? options.isolate) === "session");
      for (const member of members) void reviewRules(member);
      listens.endAll();
    },

    async close() {
      isClosed = true;
      listens.endAll();
      await Promise.all(upstreams.all().map((upstream) => upstream.close()));
    },
  };
}

function closed(): Error {
  return cancelled("The gateway was closed");
}

/** A server that died while nobody called it is noticed here. */
async function healthOf({ service, availability }: Upstream): Promise<Health> {
  if (availability.health.state === "up" && (await service.healthy?.()) === false) await availability.check();
  return availability.health;
}
