// The servers of the matrix, and how each kind of caller reaches one.
import { fixture, startBridge, startFixture } from "./processes.js";

/** By name: the fixture in servers/, and its transport. */
export const SERVERS = {
  "our HTTP": ["millrace", "http"],
  "our stdio": ["millrace", "stdio"],
  "2026 HTTP": ["official-modern", "http"],
  "2025 HTTP": ["official-legacy", "http"],
  "2024 SSE": ["official-legacy", "sse"],
  "stdio 2025": ["official-legacy", "stdio"],
  "stdio 2026": ["official-modern", "stdio"],
};

/**
 * Starts a server, with `millrace serve` and these flags in front unless it is ours on HTTP. `direct` is the server's
 * own `{ url }` or `{ args }`; `served` is where every HTTP caller finds it.
 */
export async function startTarget(name, ...flags) {
  const [implementation, transport] = SERVERS[name];
  if (transport === "stdio") {
    const args = fixture(implementation, transport);
    const served = await startBridge(...flags, "--", process.execPath, ...args);
    return { direct: { args }, served, stop: served.stop };
  }
  const direct = await startFixture(implementation, transport);
  if (implementation === "millrace") return { direct, served: direct, stop: direct.stop };
  const served = await startBridge(...flags, direct.url);
  return { direct, served, stop: () => served.stop().then(() => direct.stop()) };
}
