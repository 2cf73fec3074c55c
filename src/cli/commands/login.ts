import { login } from "../../auth.js";
import { usageError } from "../failure.js";
import type { TargetFlags } from "../flags/target.js";
import type { Invocation } from "../invocation.js";
import { resolveLoginTarget } from "../target/login.js";
import { note, safeLine } from "../terminal/output.js";

export async function run(invocation: Invocation<TargetFlags>): Promise<void> {
  const { url, shown, options } = await resolveLoginTarget(invocation);
  if (options.storedOnly) throw usageError("login makes a new sign-in, which --stored-auth-only forbids");
  const { issuer, scopes, isStored } = await login(url, options);
  note(safeLine(`Signed in to ${shown} through ${issuer}${scopes.length > 0 ? `, for ${scopes.join(" ")}` : ""}`));
  if (!isStored) note("Tokens of this grant are not stored: give the same flags to the other commands.");
}
