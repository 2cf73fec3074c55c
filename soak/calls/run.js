// Calls of every generation, to servers of every generation, through one gateway, while both sides misbehave.
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../../test/matrix/until.js";
import { megabytes } from "../support/checks.js";
import { connectTo } from "../support/http.js";
import { draw } from "../support/random.js";
import { EXPIRY_MS, startFleet } from "./fleet.js";
import { planOf } from "./plan.js";
import { modernCaller, sessionCaller } from "./post-callers.js";
import { sseCaller, stdioCaller } from "./stream-callers.js";
import { FAULTS, Witness } from "./witness.js";

/** Each caller keeps this many calls going, and is replaced after so many. */
const LANES = 6;
const CALLS_PER_CALLER = 300;
const HANG_MS = 60_000;
const CALLS_PER_DISTURBANCE = 20_000;
/** Four bytes a call in a million. Compiled code alone grows by a megabyte or two. */
const HEAP_SLACK_BYTES = 4e6;

export async function run(checks, { short, seed, count = short ? 3000 : 1_000_000 }) {
  const folder = await mkdtemp(join(tmpdir(), "millrace-soak-"));
  try {
    await soak(checks, join(folder, "ledger"), seed, count);
  } finally {
    await rm(folder, { recursive: true });
  }
}

async function soak(checks, ledger, seed, count) {
  const fleet = await startFleet(ledger);
  const witness = new Witness(seed, count);
  const host = await stdioCaller({ witness }, fleet.gateway.child);
  const work = { fleet, witness, host, seed, next: 0 };
  const startedAt = Date.now();

  // The start is taken once every path has been used and its modules are loaded.
  await makeCalls(work, Math.min(Math.ceil(count / 4), 20_000));
  await sleep(2 * EXPIRY_MS);
  const start = await atRest(fleet);

  const [disturbances] = await Promise.all([disturb(work, count), makeCalls(work, count)]);
  const seconds = (Date.now() - startedAt) / 1000;
  const { cpuMs, peakBytes } = await fleet.gateway.ask("usage");

  const bytes = await readFile(ledger);
  const totals = witness.audit(new Uint32Array(new Uint8Array(bytes).buffer));
  checks.note(`${count} calls in ${seconds.toFixed(0)} s, with ${disturbances} kills and restarts`);
  checks.note(
    Object.entries(totals)
      .map((pair) => pair.join(" "))
      .join(", "),
  );
  checks.note(`the gateway took ${Math.round((cpuMs * 1000) / count)} µs a call, and at most ${megabytes(peakBytes)}`);
  for (const [kind, claim] of Object.entries(FAULTS)) {
    const { count: found, examples } = witness.faults[kind];
    checks.that(claim, found === 0, found > 0 && [`${found} faults`, ...examples].join("\n         "));
  }
  checks.that("most calls are answered", totals.answered > count / 2);
  const surprise = /^.*("level":"error"|Warning:).*$/m.exec(fleet.gateway.log)?.[0];
  checks.that("the gateway logs no unexpected error", !surprise, surprise?.slice(0, 600));
  await compareWithStart(checks, fleet, start);
}

/** Makes the calls up to this serial number. */
async function makeCalls(work, end) {
  const { fleet, witness, host, seed } = work;
  const context = { pool: connectTo(fleet.gateway.url), witness };
  const running = new Set();

  async function lane(caller, quota) {
    while (work.next < end && quota.left-- > 0) {
      const plan = planOf(seed, work.next++);
      const epoch = fleet.epochs[plan.server];
      const entry = { plan, since: Date.now() };
      running.add(entry);
      const response = await new Promise((resolve, reject) => {
        entry.giveUp = resolve;
        caller.call(plan).then(resolve, reject);
      });
      running.delete(entry);
      witness.settle(plan, response, epoch % 2 === 1 || epoch !== fleet.epochs[plan.server]);
      // Refusals are so quick that they would use up the calls.
      if (response?.error) await sleep(50);
    }
  }

  async function succession(open) {
    for (let turn = 0; work.next < end; turn++) {
      const caller = await open();
      const quota = { left: CALLS_PER_CALLER };
      await Promise.all(Array.from({ length: LANES }, () => lane(caller, quota)));
      await caller.close(turn % 2 === 0);
    }
  }

  const watch = setInterval(() => {
    for (const { plan, since, giveUp } of running)
      if (Date.now() - since > HANG_MS) giveUp(witness.report("hung", plan));
  }, 1000);
  const kinds = [
    () => modernCaller(context),
    () => modernCaller(context),
    () => sessionCaller(context, "2025-11-25"),
    () => sessionCaller(context, "2025-03-26"),
    () => sseCaller(context),
  ];
  try {
    await Promise.all([...kinds, ...kinds, () => host].map(succession));
  } catch (error) {
    work.next = Number.POSITIVE_INFINITY;
    throw new Error(fleet.gateway.fate ?? error.stack);
  } finally {
    clearInterval(watch);
    await context.pool.destroy();
  }
}

/** Disturbs the servers in turn, each at least once, at even steps through the calls that are left. */
async function disturb(work, end) {
  const { fleet, seed, next: first } = work;
  const count = Math.max(fleet.names.length, Math.round(end / CALLS_PER_DISTURBANCE));
  const latest = new Map();
  for (let turn = 0; turn < count; turn++) {
    while (work.next < first + ((end - first) * (turn + 0.5)) / count) await sleep(5);
    const name = fleet.names[(seed + turn) % fleet.names.length];
    await latest.get(name);
    const recovery = fleet.disturb(name, draw(seed, turn, 6) < 0.7 ? "SIGKILL" : "SIGTERM");
    // It is awaited later, and must not count as unhandled until then.
    recovery.catch(() => {});
    latest.set(name, recovery);
  }
  await Promise.all(latest.values());
  return count;
}

async function atRest({ gateway, remotes, livingChildren }) {
  for (const program of [gateway, ...remotes.values()]) await program.ask("closeIdleSockets");
  await gateway.ask("heap");
  return { ...(await gateway.ask("census")), heap: await gateway.ask("heap"), "living children": livingChildren() };
}

async function compareWithStart(checks, fleet, start) {
  let end;
  const isBack = (name) => end[name] <= start[name] + (name === "heap" ? HEAP_SLACK_BYTES : 0);
  await sleep(EXPIRY_MS);
  const hasSettled = async () => {
    end = await atRest(fleet);
    return Object.keys(start).every(isBack);
  };
  await until("the gateway to settle", hasSettled, 40_000).catch(() => {});
  for (const name of Object.keys(start)) {
    const show = name === "heap" ? megabytes : String;
    checks.that(`${name}, at the start and the end`, isBack(name), `${show(start[name])}, ${show(end[name])}`);
  }
  await fleet.gateway.stop("SIGTERM");
  checks.that("no child outlives the gateway", await until("", () => fleet.livingChildren() === 0).catch(() => false));
}
