// The gateway and the servers behind it, and what is done to them.
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../../test/matrix/until.js";
import { connectTo, send, toolCall } from "../support/http.js";
import { commandFor, startProgram } from "../support/program.js";

const REMOTE = { http2026: "auto", http2025: "2025-11-25", sse2024: "sse" };
const CHILDREN = { child2026: "auto", child2025: "legacy" };
/** What callers leave behind goes within seconds, so that the end can be compared with the start. */
export const EXPIRY_MS = 2000;
const OPTIONS = { sessionIdleMs: EXPIRY_MS, replayTtlMs: EXPIRY_MS };

export async function startFleet(ledger) {
  const startRemote = (port) => startProgram("host", { ledger, port, options: { replayTtlMs: EXPIRY_MS } });
  const remotes = new Map();
  const servers = {};
  for (const [name, protocol] of Object.entries(REMOTE)) {
    remotes.set(name, await startRemote(0));
    servers[name] = { url: new URL(protocol === "sse" ? "sse" : "mcp", remotes.get(name).url).href, protocol };
  }
  for (const [name, protocol] of Object.entries(CHILDREN)) {
    servers[name] = { ...commandFor("host", { ledger, transports: ["stdio"] }), protocol };
  }
  const gateway = await startProgram("host", { servers, options: OPTIONS, transports: ["http", "stdio"] });
  const names = Object.keys(servers);
  /** Odd while a server is disturbed. */
  const epochs = Object.fromEntries(names.map((name) => [name, 0]));
  const childPids = new Set();

  /** Waits until the server answers through the gateway. */
  async function pidOf(name) {
    const pool = connectTo(gateway.url);
    const ask = async () =>
      Number(JSON.parse((await send(pool, toolCall(`${name}__pid`))).text).result?.content[0].text);
    const pid = await until(`${name} to answer`, ask, 90_000).finally(() => pool.close());
    if (name in CHILDREN) childPids.add(pid);
    return pid;
  }

  await Promise.all(names.map(pidOf));
  return {
    gateway,
    remotes,
    names,
    epochs,

    /** Kills a child, or restarts a remote server on its port. */
    async disturb(name, signal) {
      const pid = await pidOf(name);
      epochs[name]++;
      if (name in CHILDREN) process.kill(pid, signal);
      else {
        const old = remotes.get(name);
        await old.stop(signal);
        remotes.set(name, await startRemote(Number(new URL(old.url).port)));
      }
      while ((await pidOf(name)) === pid) await sleep(10);
      epochs[name]++;
    },

    livingChildren: () => [...childPids].filter(exists).length,
  };
}

function exists(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
