import { FEATURES } from "../test/matrix/features.js";

/** Runs the named checks in turn on one caller. An outcome is "ok", or what went wrong. */
export async function checkWith(connect, names, checks = FEATURES) {
  const caller = await connect();
  const outcomes = {};
  for (const name of names) {
    outcomes[name] = await checks[name](caller).then(
      () => "ok",
      (error) => String(error),
    );
  }
  await caller.close();
  return { revision: caller.revision, outcomes };
}

/** Counts outcomes, and prints a line for each pairing. */
export function createTally() {
  const totals = { passed: 0, failed: 0 };

  /** Every name must be reported as "ok": one that is missing, or a `check` that throws, is a failure. */
  async function record(title, names, check) {
    const started = Date.now();
    const { outcomes = {}, error } = await check().catch((error) => ({ error }));
    const failures = names.filter((name) => outcomes[name] !== "ok");
    totals.passed += names.length - failures.length;
    totals.failed += failures.length;
    const seconds = ((Date.now() - started) / 1000).toFixed(1);
    const score = `${names.length - failures.length}/${names.length}`;
    console.log(`${failures.length > 0 ? "FAIL" : "ok  "} ${title}: ${score} (${seconds} s)`);
    const details = error ? [String(error)] : failures.map((name) => `${name}: ${outcomes[name] ?? "not reported"}`);
    for (const detail of details) console.log(detail.replace(/^/gm, "       "));
  }

  return { totals, record };
}

/** Runs `use` with a server that is stopped afterwards. */
export async function using(starting, use) {
  const server = await starting;
  try {
    return await use(server);
  } finally {
    await server.stop();
  }
}
