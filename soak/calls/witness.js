// Judges everything that a caller is sent, and at the end compares it with what the tools recorded.
import { ErrorCode } from "mcp-millrace/client";
import { planOf } from "./plan.js";

export const Outcome = { answered: 1, left: 2, unknown: 3, notRun: 4 };
/** A read-only tool may be sent again, `maxRetries` times. */
const MAX_READ_ONLY_RUNS = 3;

export const FAULTS = {
  wrong: "no answer, question or progress is wrong or another's",
  duplicate: "no call is answered twice",
  unexplained: "calls fail only while their server is disturbed",
  hung: "no call hangs",
  miscounted: "each tool ran as often as its caller was told",
};

export class Witness {
  faults = Object.fromEntries(Object.keys(FAULTS).map((kind) => [kind, { count: 0, examples: [] }]));
  #seed;
  #outcomes;

  constructor(seed, count) {
    this.#seed = seed;
    this.#outcomes = new Uint8Array(count);
  }

  report(kind, plan, evidence) {
    const fault = this.faults[kind];
    if (fault.count++ < 3) fault.examples.push(JSON.stringify({ plan, evidence }).slice(0, 600));
  }

  progress(plan, { params }) {
    if (params.message !== plan.value || !(params.progress > (plan.progress ?? 0))) this.report("wrong", plan, params);
    plan.progress = params.progress;
  }

  /** The answer is made from the question, and so comes back right only if both reached the right party. */
  answer(plan, { params }) {
    if (plan && params.message !== plan.value) this.report("wrong", plan, params);
    return { action: "accept", content: { answer: `answer to ${params.message}` } };
  }

  /** `response` is absent if the caller left. */
  settle(plan, response, wasDisturbed) {
    this.#outcomes[plan.serial] = this.#judge(plan, response, wasDisturbed);
  }

  #judge(plan, response, wasDisturbed) {
    if (!response) return plan.wasHalved ? Outcome.notRun : Outcome.left;
    const { result, error } = response;
    if (error) {
      if (!wasDisturbed) this.report("unexplained", plan, error);
      return error.code === ErrorCode.Unavailable ? Outcome.notRun : Outcome.unknown;
    }
    const expected = plan.tool === "ask" ? `answer to ${plan.value}` : plan.value + " ".repeat(plan.padding ?? 0);
    if (result.content?.[0]?.text !== expected) this.report("wrong", plan, result);
    return Outcome.answered;
  }

  /** Takes the serial number of every run of a tool, and gives the totals. */
  audit(ledger) {
    const runs = new Uint16Array(this.#outcomes.length);
    for (const serial of ledger) runs[serial]++;
    const totals = { answered: 0, left: 0, unknown: 0, notRun: 0, repeated: 0 };
    const names = Object.keys(Outcome);
    for (const [serial, outcome] of this.#outcomes.entries()) {
      const plan = planOf(this.#seed, serial);
      const name = names[outcome - 1];
      const least = outcome === Outcome.answered ? 1 : 0;
      const most = plan.tool === "lookup" ? MAX_READ_ONLY_RUNS : 1;
      if (!name || runs[serial] < least || runs[serial] > (outcome === Outcome.notRun ? 0 : most)) {
        this.report("miscounted", plan, { outcome: name, runs: runs[serial] });
      } else totals[name]++;
      if (runs[serial] > 1) totals.repeated++;
    }
    return totals;
  }
}
