import { createClient, type JsonObject, type Logger, type ServerCapabilities, type Tool } from "../client.js";
import { notListed, readArguments, typeArguments } from "./arguments.js";
import { AUTH_RULES, ORIGIN_RULE, PUBLIC_URL_RULE } from "./check/access-rules.js";
import { findGenerations } from "./check/generations.js";
import { HEADER_RULES } from "./check/header-rules.js";
import { createSend, resultOf } from "./check/probe.js";
import { REPLY_RULES } from "./check/reply-rules.js";
import { describeGenerations, type Finding, printFinding, printGenerations, toFinding } from "./check/report.js";
import { describeReply, type Rule, type Subject } from "./check/rule.js";
import { Exit, failure, usageError } from "./failure.js";
import type { ArgumentFlags, OutputFlags, TargetFlags } from "./flags.js";
import { readText } from "./input.js";
import type { Invocation } from "./invocation.js";
import { fieldsOf } from "./schema.js";
import { keepSecretHeaders } from "./secrets.js";
import { describeTarget, openTarget, readKeyPair, resolveTarget, type UrlTarget } from "./target.js";
import { print, printJson } from "./terminal.js";

type Flags = TargetFlags & OutputFlags & ArgumentFlags;

const DEFAULT_TIMEOUT_MS = 10_000;

export async function run(invocation: Invocation<Flags>): Promise<number> {
  const { flags } = invocation;
  const { target, words } = await resolveTarget(invocation, Number.POSITIVE_INFINITY);
  if (!("url" in target)) throw usageError("check audits HTTP, so it needs a server with a URL");
  const subject = await examine(target, words, invocation);
  const { generations } = subject;
  const rules = rulesFor(subject);
  const isLocked = [401, 403].includes(generations.discovery.status);
  if (rules.length === 0) {
    const message = `No MCP server answered at ${describeTarget(target)}: ${describeReply(generations.discovery)}`;
    throw failure(
      Exit.Unreachable,
      message,
      "Check that the server runs, and that this is its endpoint; most end in /mcp.",
    );
  }

  if (!flags.json) printGenerations(generations);
  const findings: Finding[] = [];
  for (const rule of rules) {
    const finding = toFinding(rule, await rule.run(subject));
    findings.push(finding);
    if (!flags.json) printFinding(finding);
  }
  const broken = (level: Rule["level"]) =>
    findings.filter((one) => one.status === "failed" && one.level === level).length;
  if (flags.json) printJson({ url: describeTarget(target), generations: describeGenerations(generations), findings });
  else print(`\n${broken("MUST")} MUST and ${broken("SHOULD")} SHOULD broken${afterword(subject, isLocked)}`);
  if (broken("MUST") > 0) return Exit.Failed;
  return isLocked ? Exit.Unauthorized : Exit.Success;
}

function rulesFor({ generations: { modern, legacy, sse, discovery }, isFromRegistry }: Subject): Rule[] {
  const answers = modern || legacy || sse;
  return [
    ...(isFromRegistry ? [PUBLIC_URL_RULE] : []),
    ...(answers ? [ORIGIN_RULE] : []),
    ...(modern ? [...REPLY_RULES, ...HEADER_RULES] : []),
    ...(answers || discovery.status === 401 || discovery.status === 403 ? AUTH_RULES : []),
  ];
}

function afterword({ generations }: Subject, isLocked: boolean): string {
  if (isLocked) return '. The other rules need a token: run "millrace login <url>", or add --header.';
  return generations.modern ? "" : '. The other rules are for 2026-07-28, which "millrace serve <url>" can add.';
}

async function examine(
  target: UrlTarget,
  [name, ...pairs]: readonly string[],
  invocation: Invocation<Flags>,
): Promise<Subject> {
  const { flags, signal } = invocation;
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = flags;
  const given = await readArguments(pairs, flags);
  const { tools, invalidTools, authorization } = await visitAsClient(target, flags, timeoutMs);
  const headers = { ...target.headers, ...(authorization && { authorization }) };
  keepSecretHeaders(headers);
  const tls = {
    ca: flags.ca && (await readText(flags.ca)),
    ...(await readKeyPair("--cert and --key", flags.cert, flags.key)),
  };
  const send = createSend({ url: target.url, headers, tls, timeoutMs, signal });
  const generations = await findGenerations(target.url, send);
  const tool = tools.find((listed) => listed.name === name);
  if (name !== undefined && !tool && tools.length > 0) throw notListed("tool", name, tools);
  return {
    url: target.url,
    send,
    generations,
    capabilities: (resultOf(generations.discovery)?.capabilities ?? {}) as ServerCapabilities,
    invalidTools,
    named: tool && { tool, args: typeArguments(given, fieldsOf(tool.inputSchema)) },
    // Only a server.json resolves to a target that lists its secrets.
    isFromRegistry: "secrets" in target,
  };
}

/** Our client knows the stored sign-ins, and which tools a client must drop. */
async function visitAsClient(target: UrlTarget, flags: Flags, timeoutMs: number) {
  const invalidTools: string[] = [];
  const warn = ({ tool, reason }: JsonObject) => tool !== undefined && invalidTools.push(`${tool}: ${reason}`);
  const logger: Logger = { debug() {}, info() {}, warn, error() {} };
  let authorization: string | undefined;
  const service = await openTarget(target, flags, {
    logger,
    hasPerson: false,
    onTraffic(event) {
      if (event.kind === "request") authorization = event.headers.authorization;
    },
  });
  const client = createClient(service, { timeoutMs });
  // Whatever is wrong, the rules will find and describe.
  const tools = await client.listTools().catch((): Tool[] => []);
  await client.close();
  return { tools, invalidTools, authorization };
}
