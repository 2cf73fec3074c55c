import { messageOf } from "../protocol/errors.js";
import type { Call, Service } from "../protocol/service.js";
import type { Destination, ServerConfig } from "./config.js";
import { Router } from "./router.js";
import { Upstream, type UpstreamSettings } from "./upstream.js";

/** Makes the Service for a URL or a command. Nothing is sent or started yet. */
export type Connect = (destination: Destination, server: string) => Service;

type Settings = Omit<UpstreamSettings, "server" | "isPerPrincipal" | "onReturn"> & { onReturn(server: string): void };

/** The destinations in use. A reload keeps those that are reached as before, with their children and sessions. */
export class Upstreams {
  readonly #connect: Connect;
  readonly #settings: Settings;
  readonly #retiring = new Set<Upstream>();
  #current = new Map<string | Service, Upstream>();

  constructor(connect: Connect, settings: Settings) {
    this.#connect = connect;
    this.#settings = settings;
  }

  get all(): Upstream[] {
    return [...this.#current.values(), ...this.#retiring];
  }

  /** The router of each server. If one cannot be made, it throws, and nothing has changed. */
  replace(servers: ReadonlyMap<string, ServerConfig>): Map<string, Router> {
    const next = new Map<string | Service, Upstream>();
    const routers = new Map<string, Router>();
    for (const [server, config] of servers) {
      const { scopes: _s, tools: _t, prompts: _p, resources: _r, rateLimit: _l, routes = [], ...own } = config;
      const { service: _service, command: _command, args: _args, env: _env, cwd: _cwd, ...inherited } = own;
      const upstream = this.#reach(server, own, next);
      const reached = routes.map(({ when, ...route }) => {
        return { when, url: route.url, upstream: this.#reach(server, { ...inherited, ...route }, next) };
      });
      routers.set(server, new Router(upstream, reached, (retry) => this.#askerOf(server, retry)));
    }
    for (const [key, upstream] of this.#current) if (!next.has(key)) this.#retire(upstream);
    for (const [key, upstream] of next) if (!this.#current.has(key)) this.#start(upstream);
    this.#current = next;
    return routers;
  }

  #askerOf(server: string, retry: Call): Upstream | undefined {
    return [...this.#retiring].find((earlier) => earlier.server === server && earlier.hasAsked(retry));
  }

  #reach(server: string, destination: Destination, next: Map<string | Service, Upstream>): Upstream {
    const key = destination.service ?? JSON.stringify([server, Object.entries(destination).sort()]);
    const upstream = next.get(key) ?? this.#current.get(key) ?? this.#open(server, destination);
    next.set(key, upstream);
    return upstream;
  }

  #open(server: string, destination: Destination): Upstream {
    const isPerPrincipal = destination.command !== undefined && destination.isolate !== "shared";
    const onReturn = () => this.#settings.onReturn(server);
    try {
      const service = destination.service ?? this.#connect(destination, server);
      return new Upstream(service, { ...this.#settings, server, isPerPrincipal, onReturn });
    } catch (cause) {
      throw new TypeError(`mcpServers.${server}: ${messageOf(cause)}`, { cause });
    }
  }

  #start(upstream: Upstream): void {
    // A Service from code may be given again before its earlier use has closed it.
    for (const earlier of this.#retiring) {
      if (earlier.service === upstream.service && this.#retiring.delete(earlier)) earlier.abandon();
    }
    void upstream.availability.check();
  }

  #retire(upstream: Upstream): void {
    this.#retiring.add(upstream);
    upstream.retire(() => this.#retiring.delete(upstream));
  }
}
