import type { Service } from "../protocol/service.js";
import type { Destination } from "./config.js";
import type { Reach } from "./router.js";
import type { Upstream } from "./upstream.js";

/** The destinations in use. A reload keeps those that are reached as before, with their children and sessions. */
export function createUpstreams(open: (server: string, destination: Destination) => Upstream) {
  const retiring = new Set<Upstream>();
  let current = new Map<string | Service, Upstream>();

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

  /** What `build` reaches takes the place of what is in use. If it throws, nothing has changed. */
  function replace<T>(build: (reachOf: (server: string) => Reach) => T): T {
    const next: typeof current = new Map();
    const built = build((server) => ({
      upstreamFor(destination) {
        const key = destination.service ?? JSON.stringify([server, Object.entries(destination).sort()]);
        const upstream = next.get(key) ?? current.get(key) ?? open(server, destination);
        next.set(key, upstream);
        return upstream;
      },
      askerOf: (retry) => [...retiring].find((earlier) => earlier.server === server && earlier.hasAsked(retry)),
    }));
    for (const [key, upstream] of current) if (!next.has(key)) retire(upstream);
    for (const [key, upstream] of next) if (!current.has(key)) start(upstream);
    current = next;
    return built;
  }

  return { replace, all: () => [...current.values(), ...retiring] };
}
