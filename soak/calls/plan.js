// What each call is, from the seed and its serial number alone.
import { choose, draw } from "../support/random.js";

const SERVERS = { http2026: 0.2, http2025: 0.15, sse2024: 0.15, child2026: 0.25 };
const TOOLS = { lookup: 0.1, work: 0.05, ask: 0.005 };
/** Leave in mid-call, stop reading a large reply, send the body in drips, or send half of it and leave. */
const MISCHIEF = { leave: 0.01, stall: 0.001, drip: 0.002, halve: 0.002 };

export function planOf(seed, serial) {
  const mischief = choose(draw(seed, serial, 1), MISCHIEF);
  let tool = choose(draw(seed, serial, 2), TOOLS, "echo");
  if (mischief) tool = mischief === "leave" ? "work" : "echo";
  return {
    serial,
    server: choose(draw(seed, serial, 3), SERVERS, "child2025"),
    tool,
    mischief,
    value: `€${serial}:${draw(seed, serial, 4)}`,
    padding: mischief === "stall" ? 300_000 : undefined,
    delayMs: Math.floor(draw(seed, serial, 5) * (mischief === "stall" ? 100 : 10)),
  };
}

export function paramsOf({ serial, server, tool, value, padding }, progressToken) {
  const _meta = tool === "work" ? { progressToken } : undefined;
  return { name: `${server}__${tool}`, arguments: { serial, value, padding }, _meta };
}
