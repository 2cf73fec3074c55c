import {
  createClient,
  ErrorCode,
  type JsonObject,
  type Logger,
  McpError,
  type ServerCapabilities,
  type Tool,
} from "../client.js";
import { notListed, readArguments, typeArguments } from "./arguments.js";
import { AUTH_RULES, ORIGIN_RULE, PUBLIC_URL_RULE } from "./check/access-rules.js";
import { findGenerations } from "./check/generations.js";
import { HEADER_RULES } from "./check/header-rules.js";
import { createSend, resultOf, type SenderSettings } from "./check/probe.js";
import { REPLY_RULES } from "./check/reply-rules.js";
import { describeGenerations, type Finding, printFinding, printGenerations, toFinding } from "./check/report.js";
import { describeReply, type Rule, type Subject } from "./check/rule.js";
import { Exit, usageError } from "./failure.js";
import type { ArgumentFlags, TargetFlags } from "./flags.js";
import type { Invocation } from "./invocation.js";
import { fieldsOf } from "./schema.js";
import { keepSecretHeaders } from "./secrets.js";
import { describeTarget, openTarget, readTls, resolveTarget, type UrlTarget } from "./target.js";
import { print, printJson } from "./terminal.js";
import { createTrace } from "./trace.js";

type Flags = TargetFlags & ArgumentFlags & { json?: boolean; timeoutMs: number };

export async function run(invocation: Invocation<Flags>): Promise<number> {
  const { flags } = invocation;
  const { target, words } = await resolveTarget(invocation, Number.POSITIVE_INFINITY);
  if (!("url" in target)) throw usageError("check audits HTTP, so it needs a server with a URL");
  const subject = await examine(target, words, invocation);
  const { generations } = subject;
  const isLocked = [401, 403].includes(generations.discovery.status);
  const rules = rulesFor(subject, isLocked);
  if (rules.length === 0) {
    const message = `No MCP server answered at ${describeTarget(target)}: ${describeReply(generations.discovery)}`;
    throw new McpError(generations.discovery.status === 0 ? ErrorCode.Unavailable : ErrorCode.BadReply, message);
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

function rulesFor({ generations: { modern, legacy, sse }, isFromRegistry }: Subject, isLocked: boolean): Rule[] {
  const answers = modern || legacy || sse;
  return [
    ...(isFromRegistry ? [PUBLIC_URL_RULE] : []),
    ...(answers ? [ORIGIN_RULE] : []),
    ...(modern ? [...REPLY_RULES, ...HEADER_RULES] : []),
    ...(answers || isLocked ? AUTH_RULES : []),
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
  const given = await readArguments(pairs, flags);
  const settings = { timeoutMs: flags.timeoutMs, signal, onTraffic: flags.trace ? createTrace() : undefined };
  const { url, tools, invalidTools, authorization } = await visitAsClient(target, flags, settings);
  const headers = { ...target.headers, ...(authorization && { authorization }) };
  keepSecretHeaders(headers);
  const send = createSend({ ...settings, url, headers, tls: await readTls(flags) });
  const generations = await findGenerations(url, send);
  const tool = tools.find((listed) => listed.name === name);
  if (name !== undefined && !tool && tools.length > 0) throw notListed("tool", name, tools);
  return {
    url,
    send,
    generations,
    capabilities: (resultOf(generations.discovery)?.capabilities ?? {}) as ServerCapabilities,
    invalidTools,
    named: tool && { tool, args: typeArguments(given, fieldsOf(tool.inputSchema)) },
    // Only a server.json resolves to a target that lists its secrets.
    isFromRegistry: "secrets" in target,
  };
}

/** Our client knows the stored sign-ins, which redirects are safe to follow, and which tools a client must drop. */
async function visitAsClient(
  target: UrlTarget,
  flags: Flags,
  { timeoutMs, signal, onTraffic }: Pick<SenderSettings, "timeoutMs" | "signal" | "onTraffic">,
) {
  const invalidTools: string[] = [];
  const warn = ({ tool, reason }: JsonObject) => tool !== undefined && invalidTools.push(`${tool}: ${reason}`);
  const logger: Logger = { debug() {}, info() {}, warn, error() {} };
  let { url } = target;
  let authorization: string | undefined;
  const service = await openTarget(
    target,
    { ...flags, trace: false },
    {
      logger,
      protocol: "auto",
      hasPerson: false,
      onTraffic(event) {
        onTraffic?.(event);
        if (event.kind !== "request") return;
        authorization = event.headers.authorization;
        if (event.headers["mcp-method"] === "server/discover") url = event.url;
      },
    },
  );
  const client = createClient(service, { timeoutMs });
  // Whatever is wrong, the rules will find and describe.
  const tools = await client.listTools({ signal }).catch((): Tool[] => []);
  await client.close();
  return { url, tools, invalidTools, authorization };
}
