import { ownCall } from "../protocol/call.js";
import { Cancellation } from "../protocol/cancellation.js";
import { McpError } from "../protocol/errors.js";
import type { Service } from "../protocol/service.js";

const PROBE_TIMEOUT_MS = 2000;
/** Strangers may ask for our health, so a verdict is shared for this long. */
const VERDICT_MS = 1000;

/** A server is healthy if it answers `server/discover` with anything but a fault of its own or of a proxy. */
export function createHealthCheck(handle: Service["handle"]): () => Promise<boolean> {
  let verdict: Promise<boolean>;
  let staleAt = 0;

  async function probe(): Promise<boolean> {
    const cancellation = new Cancellation();
    const timer = setTimeout(() => cancellation.abort(), PROBE_TIMEOUT_MS);
    staleAt = Number.POSITIVE_INFINITY;
    try {
      await handle(ownCall("server/discover", {}, undefined, cancellation));
      return true;
    } catch (error) {
      return error instanceof McpError && error.fromPeer && (error.status ?? 200) < 500;
    } finally {
      clearTimeout(timer);
      staleAt = performance.now() + VERDICT_MS;
    }
  }

  return () => {
    if (performance.now() >= staleAt) verdict = probe();
    return verdict;
  };
}
