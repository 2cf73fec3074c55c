import { messageOf } from "../protocol/errors.js";
import type { Service } from "../protocol/service.js";
import type { Destination, ServerConfig } from "./config.js";
import { Router } from "./router.js";
import type { Upstream } from "./upstream.js";

interface Upstreams {
  all(): Upstream[];
  /** Gives each server's router. If one cannot be made, it throws, and nothing has changed. */
  replace(servers: readonly [string, ServerConfig][]): { name: string; config: ServerConfig; router: Router }[];
}

/** The destinations in use. A reload keeps those that are reached as before, with their children and sessions. */
export function createUpstreams(open: (server: string, destination: Destination) => Upstream): Upstreams {
  const retiring = new Set<Upstream>();
  let current = new Map<string | Service, Upstream>();

  function routerFor(server: string, config: ServerConfig, next: typeof current): Router {
    try {
      return new Router(config, {
        upstreamFor(destination) {
          const key = destination.service ?? JSON.stringify([server, Object.entries(destination).sort()]);
          const upstream = next.get(key) ?? current.get(key) ?? open(server, destination);
          next.set(key, upstream);
          return upstream;
        },
        askerOf: (retry) => [...retiring].find((earlier) => earlier.server === server && earlier.hasAsked(retry)),
      });
    } catch (cause) {
      throw new TypeError(`mcpServers.${server}: ${messageOf(cause)}`, { cause });
    }
  }

  function start(upstream: Upstream): void {
    // A Service from code may be given again before its earlier use has closed it.
    for (const earlier of retiring) {
      if (earlier.service === upstream.service && retiring.delete(earlier)) earlier.abandon();
    }
    void upstream.availability.check();
  }

  function retire(upstream: Upstream): void {
    retiring.add(upstream);
    upstream.retire(() => retiring.delete(upstream));
  }

  return {
    all: () => [...current.values(), ...retiring],
    replace(servers) {
      const next: typeof current = new Map();
      const routed = servers.map(([name, config]) => ({ name, config, router: routerFor(name, config, next) }));
      for (const [key, upstream] of current) if (!next.has(key)) retire(upstream);
      for (const [key, upstream] of next) if (!current.has(key)) start(upstream);
      current = next;
      return routed;
    },
  };
}
