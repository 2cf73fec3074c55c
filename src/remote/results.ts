import { PAGED_LISTS } from "../protocol/pages.js";
import type { Result } from "../protocol/types.js";

const CACHEABLE = new Set(["server/discover", "resources/read", ...Object.keys(PAGED_LISTS)]);

/** Fills in, in place, what a freshly parsed result left out: it is complete, stale at once and private. */
export function withResultDefaults(method: string, result: Result): Result {
  result.resultType ??= "complete";
  if (result.resultType !== "complete" || !CACHEABLE.has(method)) return result;
  if (!(Number(result.ttlMs) > 0)) result.ttlMs = 0;
  if (result.cacheScope !== "public") result.cacheScope = "private";
  return result;
}
