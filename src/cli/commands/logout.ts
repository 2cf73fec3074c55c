import { logout } from "../../auth.js";
import type { TargetFlags } from "../flags/target.js";
import type { Invocation } from "../invocation.js";
import { resolveLoginTarget } from "../target/login.js";
import { note, safeLine } from "../terminal/output.js";

export async function run(invocation: Invocation<TargetFlags>): Promise<void> {
  const { url, shown, options } = await resolveLoginTarget(invocation);
  const { removed, notRevoked } = await logout(url, options);
  note(removed ? `Signed out of ${shown}` : `There is no sign-in for ${shown}`);
  if (notRevoked) note(`Its tokens were removed here but not revoked. ${safeLine(notRevoked)}`);
}
