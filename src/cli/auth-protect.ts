// The flags that protect `millrace serve`.
import { Option } from "commander";
import type { Authenticator } from "../auth.js";
import type { Logger } from "../client.js";
import { words } from "./auth-sign-in.js";
import { flagGroup } from "./flags.js";

export interface ProtectionFlags {
  token?: string[];
  authHeader?: string;
  authIssuer?: string;
  authAudience?: string[];
  authScope?: string[];
  authJwksUrl?: string;
  authClientId?: string;
  authClientSecret?: string;
}

const WITH_TOKENS = ["token", "authHeader"];

export const addProtectionFlags = flagGroup("Protecting the server", () => [
  new Option("--token <token>", "admit this token (repeatable)").env("MILLRACE_TOKEN").argParser(words),
  new Option("--auth-header <name>", "take that token from this header too, such as X-API-Key"),
  new Option("--auth-issuer <url>", "admit access tokens from this authorization server").conflicts(WITH_TOKENS),
  new Option("--auth-audience <uri>", "what they must be meant for (default: this server's URL)").argParser(words),
  new Option("--auth-scope <scope>", "a scope that they all need (repeatable)").argParser(words),
  new Option("--auth-jwks-url <url>", "the issuer's keys (default: from its metadata)").conflicts("authClientId"),
  new Option("--auth-client-id <id>", "check them by introspection, as this client, in place of as JWTs"),
  new Option("--auth-client-secret <secret>", "that client's secret").env("MILLRACE_AUTH_CLIENT_SECRET"),
]);

/** The endpoint's `auth` option, or nothing if no flag asks for one. Half a setting throws: it must not mean "open". */
export async function authenticatorFrom(flags: ProtectionFlags, logger?: Logger): Promise<Authenticator | undefined> {
  const { token: tokens, authIssuer: issuer, authClientId: clientId, authClientSecret: clientSecret } = flags;
  const { authAudience: audience, authScope: scopes, authJwksUrl: jwksUrl, authHeader: header } = flags;
  if (issuer === undefined && (audience ?? scopes ?? jwksUrl ?? clientId ?? clientSecret) !== undefined) {
    throw new TypeError("--auth-audience, --auth-scope, --auth-jwks-url and --auth-client-* need --auth-issuer");
  }
  if ((tokens ?? header) !== undefined && !tokens?.length) {
    throw new TypeError("--token (or MILLRACE_TOKEN) is empty or missing");
  }
  if (tokens) return (await import("../auth.js")).tokenAuth(tokens, { header });
  if (issuer === undefined) return undefined;

  const { introspectionAuth, jwtAuth } = await import("../auth.js");
  const shared = { issuer, audience, scopes, logger };
  if (clientId && clientSecret) return introspectionAuth({ ...shared, clientId, clientSecret });
  if ((clientId ?? clientSecret) === undefined) return jwtAuth({ ...shared, jwksUrl });
  throw new TypeError("Introspection needs both --auth-client-id and --auth-client-secret");
}
