// The flags with which every command signs in to a server.
import { readFile } from "node:fs/promises";
import { type Command, Option } from "commander";
import type { SignInOptions } from "../auth.js";
import type { Credentials } from "../client.js";

type Passed = "grant" | "issuer" | "resource" | "dpop" | "clientId" | "clientSecret" | "keyId" | "clientMetadataUrl";

export interface SignInFlags
  extends Pick<SignInOptions, Passed | "redirectUrl" | "idpIssuer" | "idpClientId" | "idpClientSecret" | "tokenFile"> {
  storedAuthOnly?: boolean;
  scope?: string[];
  redirectPort?: string;
  signInTimeoutMs?: string;
  /** These two name files. */
  privateKey?: string;
  assertion?: string;
}

const GRANTS = ["browser", "paste", "device", "client-credentials", "jwt-bearer", "enterprise"];

/** For a flag that may be repeated, or hold several words. */
export function words(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(/[\s,]+/).filter(Boolean)];
}

export function addSignInFlags(command: Command): Command {
  const options = [
    new Option("--grant <kind>", "how to get a token (default: browser)").choices(GRANTS),
    new Option("--stored-auth-only", "never ask a person: use a stored sign-in, or fail"),
    new Option("--scope <scope>", "ask for this, in place of what the server suggests (repeatable)").argParser(words),
    new Option("--issuer <url>", "the authorization server, in place of the one that the server names"),
    new Option("--resource <uri>", "the resource to ask a token for, in place of the server's"),
    new Option("--dpop", "bind tokens to a key even if the server does not ask for it"),
    new Option("--client-id <id>", "a client that was registered beforehand"),
    new Option("--client-secret <secret>", "its secret (or set MILLRACE_CLIENT_SECRET)"),
    new Option("--private-key <file>", "its PKCS #8 key, for private_key_jwt"),
    new Option("--key-id <id>", "that key's id"),
    new Option("--client-metadata-url <url>", "your client ID metadata document"),
    new Option("--redirect-port <port>", "the port of http://127.0.0.1:<port>/callback"),
    new Option("--redirect-url <url>", "the whole callback URL"),
    new Option("--assertion <file>", "the workload's JWT (jwt-bearer) or the user's ID token (enterprise)"),
    new Option("--idp-issuer <url>", "the identity provider (enterprise)"),
    new Option("--idp-client-id <id>", "the client at the identity provider"),
    new Option("--idp-client-secret <secret>", "its secret (or set MILLRACE_IDP_CLIENT_SECRET)"),
    new Option("--sign-in-timeout-ms <n>", "how long a person has to sign in (default: 300000)"),
    new Option("--token-file <file>", "where sign-ins are kept (or set MILLRACE_TOKEN_FILE)"),
  ];
  for (const option of options) command.addOption(option.helpGroup("Signing in:"));
  return command;
}

const numberOf = (text: string | undefined) => (text === undefined ? undefined : Number(text));

export async function signInOptions(flags: SignInFlags): Promise<SignInOptions> {
  const { grant, issuer, resource, dpop, clientId, keyId, clientMetadataUrl, redirectUrl, tokenFile } = flags;
  const { idpIssuer, idpClientId, assertion: assertionFile, privateKey: privateKeyFile } = flags;
  const { MILLRACE_CLIENT_SECRET, MILLRACE_IDP_CLIENT_SECRET } = process.env;
  return {
    ...{ grant, issuer, resource, dpop, clientId, keyId, clientMetadataUrl, redirectUrl, tokenFile },
    ...{ idpIssuer, idpClientId },
    storedOnly: flags.storedAuthOnly,
    scopes: flags.scope,
    redirectPort: numberOf(flags.redirectPort),
    signInTimeoutMs: numberOf(flags.signInTimeoutMs),
    clientSecret: flags.clientSecret ?? ((clientId && MILLRACE_CLIENT_SECRET) || undefined),
    idpClientSecret: flags.idpClientSecret ?? ((idpClientId && MILLRACE_IDP_CLIENT_SECRET) || undefined),
    privateKey: privateKeyFile && (await readFile(privateKeyFile, "utf8")),
    // Read for each token, since a platform replaces the file as its JWT runs out.
    assertion: assertionFile && (() => readFile(assertionFile, "utf8")),
  };
}

/**
 * The `auth` option for a command's client: none if the user sends an `Authorization` header of their own.
 * A person is taken to be there if there is a terminal. `connect` says so itself, since hosts give it none.
 */
export async function credentialsFrom(
  flags: SignInFlags,
  { headers = {}, hasPerson = Boolean(process.stdin.isTTY || process.stderr.isTTY) } = {},
): Promise<Credentials | undefined> {
  if (Object.keys(headers).some((name) => name.toLowerCase() === "authorization")) return undefined;
  const { signIn } = await import("../auth.js");
  return signIn({ ...(await signInOptions(flags)), storedOnly: flags.storedAuthOnly || !hasPerson });
}
