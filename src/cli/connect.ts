import { once } from "node:events";
import { serveStdio } from "../node.js";
import { Exit } from "./failure.js";
import type { LogFlags, TargetFlags } from "./flags.js";
import type { Invocation } from "./invocation.js";
import { createLog } from "./log.js";
import { type LimitFlags, limitsFrom } from "./serve-flags.js";
import { describeTarget, openTarget, resolveTarget } from "./target.js";
import { note, safeLine } from "./terminal.js";

export async function run(invocation: Invocation<TargetFlags & LogFlags & LimitFlags>): Promise<number> {
  const { flags, signal } = invocation;
  const { target } = await resolveTarget(invocation);
  const options = { ...limitsFrom(flags), logger: createLog(flags) };
  // A host gives us no terminal, but its user has a browser.
  const service = await openTarget(target, flags, { ...options, hasPerson: true });
  signal.throwIfAborted();
  if (process.stdin.isTTY) {
    note(`Relaying stdio to ${safeLine(describeTarget(target))}. This command is for a host to run; Ctrl-C stops.`);
  }
  const running = serveStdio(service, options);
  await Promise.race([running.closed, once(signal, "abort")]);
  await running.close();
  return Exit.Success;
}
