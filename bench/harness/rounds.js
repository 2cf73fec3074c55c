// Starts a row's contenders, warms them up, and then lets them take turns.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { inBench } from "./paths.js";
import { createStage } from "./stage.js";

/**
 * A row has `contenders` (its baseline first) and `peers`. Each is a function from the stage to:
 *
 *   sample(seconds)  one round's figures, by the names in report.js
 *   warmUp(seconds)  optional: takes about that long at most
 *   process          optional: what to profile
 *   reply            the verified messages, in a row with `sameReply`
 *
 * Returns each contender's figures, round by round.
 */
export async function measure(row, settings) {
  const stage = createStage(settings);
  try {
    const entrants = [];
    for (const [name, start] of Object.entries({ ...row.contenders, ...(settings.ours ? {} : row.peers) })) {
      entrants.push({ name, samples: [], ...(await blaming(name, () => start(stage))) });
    }
    if (row.sameReply) assert.deepEqual(entrants[1].reply, entrants[0].reply);
    await stage.unpinned(() => warmAll(entrants, settings.warmUpSeconds));

    const profiled = settings.profile ? entrants.filter((each) => each.process && /^Millrace/.test(each.name)) : [];
    for (const entrant of profiled) await entrant.process.ask("startProfile");
    for (let round = 0; round < Math.min(settings.rounds, row.maxRounds ?? settings.rounds); round++) {
      // The order turns about, so that a machine that is speeding up or slowing down favours nobody.
      for (const { name, sample, samples } of round % 2 === 0 ? entrants : entrants.toReversed()) {
        samples.push(await blaming(name, () => sample(settings.seconds)));
      }
    }
    for (const entrant of profiled) await saveProfile(row, entrant);
    return Object.fromEntries(entrants.map(({ name, samples }) => [name, samples]));
  } finally {
    await stage.close();
  }
}

/** All at once, since the slow ones take long. A failure waits for the rest, so that no load outlives the row. */
async function warmAll(entrants, seconds) {
  const outcomes = await Promise.allSettled(entrants.map(({ name, warmUp }) => blaming(name, () => warmUp?.(seconds))));
  for (const { status, reason } of outcomes) if (status === "rejected") throw reason;
}

async function blaming(name, work) {
  try {
    return await work();
  } catch (error) {
    throw new Error(`${name}: ${error.message.slice(0, 3000)}`, { cause: error });
  }
}

/** Saves the profile, and prints the functions with the most time of their own. */
async function saveProfile(row, entrant) {
  const path = inBench(`build/${row.name}-${entrant.name.toLowerCase().replace(/\W+/g, "-")}.cpuprofile`);
  await entrant.process.ask("saveProfile", path);
  const { nodes } = JSON.parse(await readFile(path, "utf8"));
  const hits = new Map();
  let total = 0;
  for (const { callFrame, hitCount = 0 } of nodes) {
    const { functionName, url, lineNumber } = callFrame;
    if (functionName === "(idle)") continue;
    const place = `${functionName || "(anonymous)"} ${url && `${url.replace(/.*\/dist\//, "dist/")}:${lineNumber + 1}`}`;
    hits.set(place, (hits.get(place) ?? 0) + hitCount);
    total += hitCount;
  }
  console.error(`\n${path}`);
  for (const [place, count] of [...hits].sort((a, b) => b[1] - a[1]).slice(0, 25)) {
    console.error(`${((100 * count) / total).toFixed(1).padStart(6)}%  ${place}`);
  }
}
