import type { LoginOptions } from "../auth.js";
import { signInOptions } from "./auth-sign-in.js";
import { usageError } from "./failure.js";
import type { TargetFlags } from "./flags.js";
import type { Invocation } from "./invocation.js";
import { describeTarget, readTls, resolveTarget } from "./target.js";
import { safeLine } from "./terminal.js";
import { createTrace } from "./trace.js";

/** The server that `login` or `logout` is for, and how to reach it. */
export async function resolveLoginTarget(invocation: Invocation<TargetFlags>) {
  const { flags, signal } = invocation;
  const { target } = await resolveTarget(invocation);
  if (!("url" in target)) throw usageError("A stdio server has no sign-in: it takes credentials from its environment");
  const options: LoginOptions = {
    ...(await signInOptions(flags)),
    headers: target.headers,
    tls: await readTls(flags),
    onTraffic: flags.trace ? createTrace() : undefined,
    signal,
  };
  return { url: target.url, shown: safeLine(describeTarget(target)), options };
}
