// fast-check, with each property's own seed and number of runs overruled.
import { createRequire } from "node:module";

const fc = createRequire(import.meta.url)("fast-check");
const { FUZZ_SEED = "1", FUZZ_FACTOR = "20" } = process.env;

function assert(property, { numRuns = 100, ...options } = {}) {
  return fc.assert(property, { ...options, seed: Number(FUZZ_SEED), numRuns: numRuns * Number(FUZZ_FACTOR) });
}

export default { ...fc, assert };
