import { curlFor } from "../curl.js";
import { hideSecrets } from "../secrets.js";
import { paragraph, print, safeLine, stdoutStyle } from "../terminal.js";
import { MODERN } from "./probe.js";
import { describeReply, type Generations, type Outcome, type Rule } from "./rule.js";

/** One entry of `--json`. */
export interface Finding extends Pick<Rule, "id" | "level" | "rule"> {
  status: "passed" | "failed" | "skipped";
  reason?: string;
  seen?: string;
  fix?: string;
  curl?: string;
}

export function toFinding({ id, level, rule, fix }: Rule, outcome: Outcome): Finding {
  if (!outcome) return { id, level, rule, status: "passed" };
  if ("skipped" in outcome) return { id, level, rule, status: "skipped", reason: outcome.skipped };
  const seen = hideSecrets(outcome.problem ?? describeReply(outcome.seen));
  // The session id here is one that we made up.
  return { id, level, rule, status: "failed", seen, fix, curl: curlFor(outcome.seen.sent, "mcp-session-id") };
}

export function describeGenerations({ modern, legacy, sse }: Generations) {
  return { modern: modern ? MODERN : null, legacy: legacy ?? null, sse: sse ? hideSecrets(sse) : null };
}

export function printGenerations(generations: Generations): void {
  const { modern, legacy, sse } = describeGenerations(generations);
  const spoken = [modern, legacy && `${legacy} (initialize)`, sse && `HTTP+SSE at ${sse}`].filter(Boolean);
  const refusal = `nothing that we could try: ${hideSecrets(describeReply(generations.discovery))}`;
  print(`${stdoutStyle("bold", "Speaks")} ${safeLine(spoken.join(", ") || refusal)}\n`);
}

export function printFinding({ id, level, rule, status, reason, seen, fix, curl }: Finding): void {
  const name = id.padEnd(17);
  if (status === "passed") print(`${stdoutStyle("green", "ok  ")} ${name} ${rule}`);
  else if (status === "skipped") print(stdoutStyle("dim", `skip ${name} ${safeLine(reason)}`));
  else {
    print(
      `${level === "MUST" ? stdoutStyle("red", "FAIL") : stdoutStyle("yellow", "warn")} ${name} ${rule} (${level})`,
    );
    print(paragraph(`Seen: ${safeLine(seen)}\nFix:  ${fix}`, 5));
    print(`     ${stdoutStyle("dim", safeLine(curl))}`);
  }
}
