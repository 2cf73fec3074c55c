// Who is run against whom.
import assert from "node:assert/strict";
import { HTTP_CALLERS } from "../test/matrix/callers.js";
import { FEATURES } from "../test/matrix/features.js";
import { connectOwn } from "../test/matrix/own-caller.js";
import { startBridge, startFixture } from "../test/matrix/processes.js";
import { checkWith, using } from "./outcomes.js";

const featuresOf = ({ lacks = [] }) => Object.keys(FEATURES).filter((feature) => !lacks.includes(feature));

/** Runs a peer's client, which must not have fallen back to another revision. */
async function checkClient(variant, url) {
  const report = await variant.check(url, featuresOf(variant));
  assert.equal(report.revision, variant.revision, `It spoke ${report.revision}, not ${variant.revision}`);
  return report;
}

/** Its client against our server; then our client, and a bridged caller of the other era, against its server. */
export async function pairWithUs(name, variant, record) {
  const features = featuresOf(variant);
  if (variant.check) {
    await record(`${name} client → our server`, features, () =>
      using(startFixture("millrace", "http"), ({ url }) => checkClient(variant, url)),
    );
  }
  if (!variant.serve) return;
  await using(variant.serve(), async ({ url }) => {
    await record(`our client → ${name} server`, features, () => checkWith(() => connectOwn(url), features));
    const caller = variant.revision === "2026-07-28" ? "2025 HTTP" : "2026 HTTP";
    await record(`${caller} caller → millrace serve → ${name} server`, features, () =>
      using(startBridge("--caller-roots", url), (bridge) => checkWith(() => HTTP_CALLERS[caller](bridge), features)),
    );
  });
}

/** Its client against its own server, with nothing of ours between: this shows whose fault a failure is. */
export async function pairWithItself(name, variant, record) {
  if (!variant.check || !variant.serve) return;
  await record(`${name} client → ${name} server`, featuresOf(variant), () =>
    using(variant.serve(), ({ url }) => checkClient(variant, url)),
  );
}
