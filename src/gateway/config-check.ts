// From what hosts keep to what the gateway runs. Other programs' keys are dropped; a slip in ours never is.
import { quote } from "../protocol/errors.js";
import { isObject, type JsonObject } from "../protocol/json.js";
import { type CheckedConfig, type Destination, type ServerConfig, slugOf } from "./config.js";
import { checkShape, type Fail, type Path, SERVER_KEYS } from "./config-shape.js";

interface CheckSettings {
  /** Throws. By default, a TypeError that gives the path. */
  fail?: Fail;
  /** Told of a key that is ignored although that may surprise. */
  warn?(path: Path, problem: string): void;
  /** Fills in the variables of a string. */
  expand?(text: string, path: Path): string;
  /** Leaves every other server out, unchecked. */
  only?: string;
}

const SECTIONS: readonly Path[] = [["mcpServers"], ["servers"], ["mcp", "servers"]];
const POLICY_KEYS = ["tools", "prompts", "resources", "scopes", "routes", "rateLimit"];
const RULE_KEYS = ["allow", "deny"];
/** Keys of other programs that matter, and the key of ours that does the same. */
const COUNTERPARTS = {
  includeTools: "tools.allow",
  excludeTools: "tools.deny",
  disabledTools: "tools.deny",
  envFile: "env",
};
/** Keys of other programs that are one letter away from one of ours. */
const LOOKALIKES = new Set(["source"]);
const HEADER = /^mcp-(method|name|param-[!#$%&'+.^_`|~0-9a-z-]+)$/i;
const HEADERS = "Mcp-Method, Mcp-Name or Mcp-Param-<name>";

export function describeProblem(path: Path, problem: string): string {
  const steps = path.map((step) => (/^[\w-]+$/.test(`${step}`) ? step : quote(step)));
  return `${steps.join(".") || "The configuration"} ${problem}`;
}

function throwProblem(path: Path, problem: string): never {
  throw new TypeError(describeProblem(path, problem));
}

export function checkConfig(given: unknown, settings: CheckSettings = {}): CheckedConfig {
  const { expand = (text) => text, only } = settings;
  const fail: Fail = settings.fail ?? throwProblem;
  const servers = new Map<string, [string, ServerConfig]>();
  for (const [path, entry] of entriesOf(given, fail)) {
    const name = path.at(-1) as string;
    if (only !== undefined && name !== only) continue;
    if (!isObject(entry)) fail(path, "must be an object with a command or a url");
    if (entry.disabled === true || entry.enabled === false) continue;
    const slug = slugOf(name);
    if (!slug) fail(path, "needs a name with ASCII letters or digits: it goes into paths and tool names");
    if (servers.has(slug)) fail(path, `and ${quote(servers.get(slug)?.[0])} would both be served as ${quote(slug)}`);
    const failHere: Fail = (rest, problem) => fail([...path, ...rest], problem);
    const ours = typeof entry.handle === "function" ? { service: entry } : ourKeysOf(entry, failHere);
    const filled = mapStrings(ours, path, expand) as JsonObject;
    checkShape(filled, failHere);
    for (const [key, counterpart] of Object.entries(COUNTERPARTS)) {
      if (String(entry[key] ?? ""))
        settings.warn?.([...path, key], `is another program's and is ignored; use ${counterpart}`);
    }
    const server = tidy(filled);
    for (const key of POLICY_KEYS) {
      if (
        !new RegExp(`"(${slug}__|millrace://${slug}/)`).test(
          JSON.stringify(filled[key] ?? "", (k, v) => (k === "service" ? 0 : v)),
        )
      )
        continue;
      settings.warn?.([...path, key], "has a name of the merge, but rules match the server's own names");
    }
    checkMeaning(server, failHere);
    servers.set(slug, [name, server]);
  }
  return { version: 1, mcpServers: Object.fromEntries(servers.values()) };
}

function entriesOf(given: unknown, fail: Fail): [Path, unknown][] {
  if (!isObject(given)) fail([], 'must be an object with the key "mcpServers"');
  // Other programs write their own versions as strings.
  if (typeof given.version === "number" && given.version !== 1) {
    fail(["version"], `is ${given.version}, but this release of Millrace reads version 1`);
  }
  for (const key of POLICY_KEYS) {
    const value = given[key];
    const isOurs = isObject(value) && [...RULE_KEYS, "scopes"].some((rule) => rule in value);
    if (isOurs || (value && ["rateLimit", "routes", "scopes"].includes(key))) fail([key], "belongs inside a server");
  }
  const sections = SECTIONS.flatMap((path) => {
    const section = path.reduce<unknown>((value, key) => (isObject(value) ? value[key] : undefined), given);
    if (section === undefined) return [];
    return isObject(section) ? { path, section } : fail(path, "must be an object of servers by name");
  });
  if (sections.length === 0) fail([], 'has no "mcpServers"');
  return sections.flatMap(({ path, section }) =>
    Object.entries(section).map(([name, entry]): [Path, unknown] => [[...path, name], entry]),
  );
}

function ourKeysOf(entry: JsonObject, fail: Fail): JsonObject {
  const ours: JsonObject = {};
  for (const [key, value] of Object.entries({ url: entry.serverUrl ?? entry.httpUrl, ...entry })) {
    if (value == null) continue;
    if (key === "service" ? isObject(value) : SERVER_KEYS.includes(key)) ours[key] = value;
    else if (RULE_KEYS.includes(key)) fail([key], "belongs inside tools, prompts or resources");
    else if (!LOOKALIKES.has(key)) {
      const meant = [...POLICY_KEYS, "isolate", "signIn", "disabled"].find((known) => isSlipOf(key, known));
      if (meant) fail([key], `is not a known key; did you mean ${meant}?`);
    }
  }
  return ours;
}

/** Whether the two differ only in case, punctuation, and one letter added, dropped, changed or swapped. */
function isSlipOf(typed: string, known: string): boolean {
  const [a = "", b = ""] = [typed, known].map((key) => key.toLowerCase().replace(/[-_ ]/g, ""));
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const agreeAfter = (inA: number, inB: number) => a.slice(at + inA) === b.slice(at + inB);
  const isSwap = a[at] === b[at + 1] && a[at + 1] === b[at] && agreeAfter(2, 2);
  return isSwap || agreeAfter(1, 0) || agreeAfter(0, 1) || agreeAfter(1, 1);
}

function mapStrings(value: unknown, path: Path, change: (text: string, path: Path) => string): unknown {
  if (typeof value === "string") return change(value, path);
  if (Array.isArray(value)) return value.map((member, at) => mapStrings(member, [...path, at], change));
  if (!isObject(value) || typeof value.handle === "function") return value;
  return Object.fromEntries(Object.entries(value).map(([k, member]) => [k, mapStrings(member, [...path, k], change)]));
}

/** Gives the forms that hosts tolerate the one form that the types promise. */
function tidy(server: ServerConfig): ServerConfig {
  for (const destination of [server, ...(server.routes ?? [])] as Destination[]) {
    for (const values of [destination.args, destination.env, destination.headers] as (JsonObject | undefined)[]) {
      for (const key in values) if (values[key] !== undefined) values[key] = String(values[key]);
    }
    const { signIn } = destination;
    if (typeof signIn === "object" && (signIn.clientSecret || signIn.privateKey)) signIn.grant ??= "client-credentials";
  }
  for (const kind of ["tools", "prompts", "resources"] as const) {
    const rules = server[kind];
    if (Array.isArray(rules)) server[kind] = rules.includes("*") ? undefined : { allow: rules };
  }
  delete server.disabled;
  return server;
}

function checkMeaning(server: ServerConfig, fail: Fail): void {
  checkDestination(server, [], "either a command or a url", fail);
  if (server.signIn && !server.url) fail(["signIn"], "needs a url");
  const checkCondition = (when: object | undefined, path: Path) => {
    for (const header in when) if (!HEADER.test(header)) fail([...path, "when", header], `must be ${HEADERS}`);
  };
  for (const [at, route] of server.routes?.entries() ?? []) {
    checkDestination(route, ["routes", at], "a url", fail);
    checkCondition(route.when, ["routes", at]);
  }
  for (const [at, { per, when }] of [server.rateLimit ?? []].flat().entries()) {
    const path = Array.isArray(server.rateLimit) ? ["rateLimit", at] : ["rateLimit"];
    const isKnown = per === undefined || per === "principal" || HEADER.test(per);
    if (!isKnown) fail([...path, "per"], `must be "principal", ${HEADERS}`);
    checkCondition(when, path);
  }
}

function checkDestination(destination: Destination, path: Path, wanted: string, fail: Fail): void {
  const { url, command, service, headers = {} } = destination;
  for (const [name, value = ""] of Object.entries(headers)) {
    // A pasted token often brings a no-break space along, which the server would only answer with 401.
    if (/[^\t -~]/.test(value.trim())) fail([...path, "headers", name], "has a character that is not printable ASCII");
  }
  if ([url, command, service].filter(Boolean).length !== 1) fail(path, `needs ${wanted}`);
  if (service && typeof service.handle !== "function") fail([...path, "service"], "must be a Service");
  if (url && !(URL.canParse(url) && /^https?:$/.test(new URL(url).protocol))) {
    fail([...path, "url"], "must be a URL that starts with http:// or https://");
  }
}
