import { logout } from "../auth.js";
import { resolveLoginTarget } from "./auth-target.js";
import { Exit } from "./failure.js";
import type { TargetFlags } from "./flags.js";
import type { Invocation } from "./invocation.js";
import { note, safeLine } from "./terminal.js";

export async function run(invocation: Invocation<TargetFlags>): Promise<number> {
  const { url, shown, options } = await resolveLoginTarget(invocation);
  const { removed, notRevoked } = await logout(url, options);
  note(removed ? `Signed out of ${shown}` : `There is no sign-in for ${shown}`);
  if (notRevoked) note(`Its tokens were removed here but not revoked. ${safeLine(notRevoked)}`);
  return Exit.Success;
}
