// From the words and flags of a command line to a server.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type RemoteOptions, type Root, remote, resolveServerJson, type Service } from "../client.js";
import type { ServerConfig } from "../gateway.js";
import type { StdioOptions } from "../node.js";
import { credentialsFrom } from "./auth-sign-in.js";
import { usageError } from "./failure.js";
import type { TargetFlags } from "./flags.js";
import { didYouMean, parseJson, readText, splitPair } from "./input.js";
import type { Invocation } from "./invocation.js";
import { hideSecrets, keepSecret, keepSecretHeaders } from "./secrets.js";
import { canPrompt, warn } from "./terminal.js";
import { createTrace } from "./trace.js";

export interface UrlTarget extends Pick<ServerConfig, "protocol" | "signIn"> {
  readonly url: string;
  readonly headers: Record<string, string>;
}

export type Target = UrlTarget | StdioOptions;

const POLICY_KEYS = ["scopes", "tools", "prompts", "resources", "routes", "rateLimit"] as const;

/** The target, and the words that follow it. More than `maxWords` of them is an error. */
export async function resolveTarget(
  { name, words, serverCommand, flags, signal }: Invocation<TargetFlags>,
  maxWords = 0,
): Promise<{ target: Target; words: readonly string[] }> {
  const [command, ...args] = serverCommand;
  if ([command, flags.serverUrl, flags.config].filter((way) => way !== undefined).length > 1) {
    throw usageError('Give one target: --server-url, --config or a command after "--"');
  }
  const [address, ...rest] =
    command === undefined && flags.serverUrl === undefined ? words : [flags.serverUrl, ...words];
  const help = `Run "millrace ${name} --help" for examples.`;
  const headers = parseHeaders(flags.header ?? []);
  let target: Target;
  if (command !== undefined) target = { command, args };
  else if (flags.config !== undefined)
    target = await fromConfig(flags.config, address, name === "serve" || name === "connect");
  else if (address === undefined) throw usageError('Name a server: a URL, or a command after "--"', help);
  else if (/^https?:\/\//i.test(address)) target = { url: address, headers };
  else if (/\.jsonc?$/i.test(address)) target = await fromServerJson(address, headers, flags, signal);
  else throw notATarget(address);

  if (flags.var && !("secrets" in target)) throw usageError("--var is for a server.json");
  if (rest.length > maxWords) throw usageError(`"${rest[maxWords]}" is one word too many`, help);
  if ("url" in target) {
    target = { ...target, headers: { ...lowerCased(target.headers), ...headers } };
    keepSecretHeaders(target.headers);
  } else if (flags.header || flags.transport) throw usageError("--header and --transport need a server with a URL");
  return { target, words: rest as string[] };
}

function notATarget(word: string): Error {
  const isAddress = /^(localhost|[\w-]+(\.[\w-]+)+|\[[\da-f:]+\])(:\d+|\/)/i.test(word);
  const scheme = /^(localhost|127\.|\[::1\])/.test(word) ? "http" : "https";
  const hint = `A stdio server's command goes last, after "--", and a name from a configuration file needs --config.`;
  return usageError(`"${word}" is not a URL or a server.json`, isAddress ? `Did you mean ${scheme}://${word}?` : hint);
}

function lowerCased(headers: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}

/** Hosts start `connect` without a shell, so variables are filled in here. */
function parseHeaders(lines: readonly string[]): Record<string, string> {
  const headers = new Map<string, string>();
  for (const line of lines) {
    const [, name, template] = /^\s*([^\s:]+)\s*:(.*)$/s.exec(line) ?? [];
    // The line is not shown: it is often a secret.
    if (!name || template === undefined) throw usageError('--header must look like "Name: value", in quotes');
    const value = template.replace(/\$\{(\w+)\}/g, (_reference, variable: string) => {
      const text = process.env[variable];
      if (!text) throw usageError(`The header ${name} needs the environment variable ${variable}, which is not set`);
      keepSecret(text);
      return text;
    });
    const earlier = headers.get(name.toLowerCase());
    headers.set(name.toLowerCase(), earlier === undefined ? value.trim() : `${earlier}, ${value.trim()}`);
  }
  return Object.fromEntries(headers);
}

async function fromConfig(path: string, name: string | undefined, isRelay: boolean): Promise<Target> {
  const { readConfig } = await import("../gateway.js");
  const [server] = name === undefined ? [] : Object.values((await readConfig(path, { only: name })).mcpServers);
  if (!server) {
    // Another server's unset variable is not what went wrong here.
    const names = Object.keys((await readConfig(path).catch(() => undefined))?.mcpServers ?? {});
    const hint = (name && didYouMean(name, names)) || (names[0] && `It has: ${names.join(", ")}`);
    throw usageError(name ? `${path} has no enabled server named "${name}"` : `Name a server of ${path}`, hint);
  }
  const policy = POLICY_KEYS.filter((key) => server[key] !== undefined).join(", ");
  const unapplied = `${path}: only the gateway applies the policy of "${name}" (${policy})`;
  if (policy && isRelay) throw usageError(unapplied, `Run "millrace serve --config ${path}", without a name.`);
  if (policy) warn(unapplied);
  const { url, headers = {}, command = "", env = {} } = server;
  keepSecretHeaders(env);
  return url === undefined ? { ...server, command, inheritEnv: false } : { ...server, url, headers };
}

async function fromServerJson(path: string, headers: UrlTarget["headers"], flags: TargetFlags, signal: AbortSignal) {
  const document = parseJson(await readText(path), path);
  const resolved = await resolveServerJson(document, {
    headers,
    variables: Object.fromEntries((flags.var ?? []).map((word) => splitPair(word, "--var"))),
    transport: flags.transport === "http" ? "streamable-http" : flags.transport,
    async ask(input) {
      if (canPrompt()) return (await import("./dialogs.js")).askForInput(input, signal);
      const { name, description, choices = ["value"] } = input;
      const needed = `${path}: "${name}"${description ? ` (${description})` : ""} needs a value`;
      throw usageError(needed, `Add --var ${name}=<${choices.join("|")}>`);
    },
  }).catch((error) => {
    throw error instanceof TypeError ? usageError(`${path}: ${error.message}`) : error;
  });
  for (const secret of resolved.secrets) keepSecret(secret);
  return resolved;
}

/** The target as it may be shown. A command's arguments often hold secrets, so they are left out. */
export function describeTarget(target: Target): string {
  return "url" in target ? hideSecrets(target.url) : target.command;
}

export function rootsFrom({ root }: TargetFlags): Root[] | undefined {
  return root?.map((folder) => ({ uri: folder.startsWith("file:") ? folder : pathToFileURL(resolve(folder)).href }));
}

/** A certificate and its key, which come together or not at all. */
export async function readKeyPair(flagNames: string, cert?: string, key?: string) {
  if (cert === undefined && key === undefined) return undefined;
  if (cert === undefined || key === undefined) throw usageError(`${flagNames} go together`);
  return { cert: await readText(cert), key: await readText(key) };
}

export async function readTls(flags: TargetFlags) {
  const pair = await readKeyPair("--cert and --key", flags.cert, flags.key);
  const ca = flags.ca && (await readText(flags.ca));
  return (ca ?? pair) ? { ca, ...pair } : undefined;
}

/** The target as a Service. `hasPerson` says whether a sign-in may ask someone; by default, if there is a terminal. */
export async function openTarget(
  target: Target,
  flags: TargetFlags,
  { hasPerson, ...given }: RemoteOptions & { hasPerson?: boolean } = {},
): Promise<Service> {
  const transport = flags.transport && ({ http: "auto", sse: "sse" } as const)[flags.transport];
  const chosen: RemoteOptions = { roots: rootsFrom(flags), protocol: flags.protocol ?? transport, ...given };
  if (flags.trace) chosen.onTraffic = createTrace(given.onTraffic);
  // What a configuration file says holds unless a flag says otherwise.
  const options: RemoteOptions = Object.fromEntries(Object.entries(chosen).filter(([, value]) => value !== undefined));
  if (!("url" in target)) return (await import("../node.js")).stdio({ ...target, ...options });

  const { url, headers, signIn } = target;
  const auth =
    typeof signIn === "object"
      ? (await import("../auth.js")).signIn({ storedOnly: true, ...signIn })
      : await credentialsFrom(flags, { headers, hasPerson });
  return remote(url, { ...target, ...options, auth, tls: await readTls(flags) });
}
