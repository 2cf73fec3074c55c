import assert from "node:assert/strict";
import { run } from "../../interop/install.js";
import { CLI, inRoot } from "../harness/paths.js";
import { median } from "../harness/statistics.js";

const RUNS_IN_A_ROUND = 3;

/** Starts Node afresh for each run. `timeOf(output, elapsedMs)` checks the output and gives the figure. */
const starting = (args, timeOf) => (stage) => {
  async function runOnce() {
    const started = performance.now();
    const output = await run("taskset", ["--cpu-list", stage.cores.measured, stage.node, ...args], { cwd: inRoot() });
    return timeOf(output, performance.now() - started);
  }

  async function sample() {
    const times = [];
    while (times.length < RUNS_IN_A_ROUND) times.push(await runOnce());
    return { time: median(times) };
  }

  return { warmUp: runOnce, sample };
};

function importing(...specifiers) {
  const imports = specifiers.map((specifier) => `await import("${specifier}");`).join(" ");
  const script = `const started = performance.now(); ${imports} console.log(performance.now() - started);`;
  return starting(["--input-type=module", "--eval", script], Number);
}

export const importTime = {
  name: "import",
  title: "Importing the server and its Node adapter",
  contenders: {
    "TypeScript SDK": importing("@modelcontextprotocol/server", "@modelcontextprotocol/node"),
    Millrace: importing("mcp-millrace/server", "mcp-millrace/node"),
  },
  targets: [{ against: "TypeScript SDK", metric: "time", atMost: 1 / 3 }],
};

export const help = {
  name: "help",
  title: "millrace --help, from start to exit",
  contenders: {
    "node -e 0": starting(["-e", "0"], (_, elapsedMs) => elapsedMs),
    Millrace: starting([CLI, "--help"], (output, elapsedMs) => {
      assert.match(output, /\bserve\b/);
      return elapsedMs;
    }),
  },
  targets: [{ against: "node -e 0", metric: "time", atMost: 2 }],
};
