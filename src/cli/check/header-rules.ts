// Streamable HTTP, "Request Metadata".
import type { JsonObject } from "../../client.js";
import { isObject } from "../input.js";
import { base64Header, errorOf, MODERN, modernProbe, type Probe, resultOf } from "./probe.js";
import { expectRefusals, type Outcome, type Rule, type Subject } from "./rule.js";

const MISMATCH = -32020;
const REFUSE = "Answer 400 with error -32020";
/** A server that skips a check goes on to look for this tool, and runs nothing. */
const NO_TOOL = "millrace-check-no-such-tool";

const discover = (headers: Probe["headers"], version?: string) => modernProbe("server/discover", {}, headers, version);
const callNothing = (header: string | undefined) =>
  modernProbe("tools/call", { name: NO_TOOL }, { "mcp-name": header });

function mismatches(id: string, rule: string, fix: string, probes: Probe[]): Rule {
  return { id, level: "MUST", rule, fix, run: ({ send }) => expectRefusals(send, 400, MISMATCH, probes) };
}

async function expectNoMismatch({ send }: Subject, probe: Probe): Promise<Outcome> {
  const seen = await send(probe);
  return errorOf(seen)?.code === MISMATCH || !(errorOf(seen) ?? resultOf(seen)) ? { seen } : undefined;
}

type Mirrored = { header: string; value: string | number | boolean };

/** The arguments that the schema mirrors, and that have a value. */
function mirroredIn(schema: unknown, value: unknown): Mirrored[] {
  if (!isObject(schema) || value == null) return [];
  const name = schema["x-mcp-header"];
  if (typeof name === "string")
    return [{ header: `mcp-param-${name.toLowerCase()}`, value: value as Mirrored["value"] }];
  const properties = Object.entries(isObject(schema.properties) ? schema.properties : {});
  return properties.flatMap(([key, property]) => mirroredIn(property, (value as JsonObject)[key]));
}

const plainHeader = (text: string) => (/^(?!=\?)[!-~]([ -~]*[!-~])?$/.test(text) ? text : base64Header(text));

/** A rule that calls the named tool, with one mirrored header of the given type changed. */
function withNamedTool(
  type: "string" | "number" | "any",
  run: (subject: Subject, call: (header: string | undefined) => Probe, value: string) => Promise<Outcome>,
): Rule["run"] {
  return (subject) => {
    if (!subject.named) return { skipped: "name a tool with a mirrored argument, which will be run" };
    const { tool, args } = subject.named;
    const mirrored = mirroredIn(tool.inputSchema, args);
    const changed = mirrored.find(({ value }) => type === "any" || typeof value === type);
    if (!changed) return { skipped: `${tool.name} was given no mirrored argument of that kind` };
    const headers = Object.fromEntries(mirrored.map(({ header, value }) => [header, plainHeader(String(value))]));
    const call = (header: string | undefined) =>
      modernProbe(
        "tools/call",
        { name: tool.name, arguments: args },
        { "mcp-name": plainHeader(tool.name), ...headers, [changed.header]: header },
      );
    return run(subject, call, String(changed.value));
  };
}

export const HEADER_RULES: Rule[] = [
  {
    id: "version-header",
    level: "MUST",
    rule: "MCP-Protocol-Version is required, and must match the body",
    fix: `${REFUSE} when it is missing or differs from _meta`,
    run: ({ send, generations: { legacy } }) =>
      expectRefusals(send, 400, MISMATCH, [
        // A server that has legacy callers may take a request without the header for one of 2025-03-26.
        ...(legacy ? [] : [discover({ "mcp-protocol-version": undefined })]),
        discover({ "mcp-protocol-version": MODERN }, "2099-01-01"),
      ]),
  },
  mismatches(
    "method-header",
    "Mcp-Method is required, and must match the body",
    `${REFUSE} when it is missing or differs, even in case`,
    [
      discover({ "mcp-method": undefined }),
      discover({ "mcp-method": "tools/list" }),
      discover({ "mcp-method": "SERVER/DISCOVER" }),
    ],
  ),
  mismatches(
    "name-header",
    "Mcp-Name is required for a call, and must match the body",
    `${REFUSE} when it is missing or differs, before looking up the name`,
    [callNothing(undefined), callNothing(`${NO_TOOL}-either`)],
  ),
  {
    id: "base64-name",
    level: "MUST",
    rule: "A Base64 Mcp-Name is decoded before it is compared",
    fix: "Decode =?base64?…?= as UTF-8, and refuse only what then differs or is broken",
    run: async (subject) =>
      (await expectNoMismatch(subject, callNothing(base64Header(NO_TOOL)))) ??
      expectRefusals(subject.send, 400, MISMATCH, [callNothing(base64Header("other")), callNothing("=?base64?!!!?=")]),
  },
  {
    id: "annotations",
    level: "MUST",
    rule: "Every x-mcp-header annotation is valid",
    fix: "Use a unique header name, on a string, integer or boolean reached through properties alone. Clients drop other tools",
    run: async ({ invalidTools, send }) =>
      invalidTools.length > 0
        ? { seen: await send(modernProbe("tools/list")), problem: invalidTools.join("; ") }
        : undefined,
  },
  {
    id: "param-header",
    level: "MUST",
    rule: "A mirrored argument's Mcp-Param header is required, and must match the body",
    fix: `${REFUSE} before the tool runs`,
    run: withNamedTool("any", ({ send }, call) =>
      expectRefusals(send, 400, MISMATCH, [call(undefined), call("millrace-check")]),
    ),
  },
  {
    id: "base64-param",
    level: "MUST",
    rule: "A Base64 Mcp-Param header is decoded before it is compared",
    fix: "Decode =?base64?…?= as UTF-8",
    run: withNamedTool("string", (subject, call, value) => expectNoMismatch(subject, call(base64Header(value)))),
  },
  {
    id: "integer-param",
    level: "SHOULD",
    rule: "A mirrored integer is compared as a number",
    fix: "Take 42.0 in the header as equal to 42 in the body",
    run: withNamedTool("number", (subject, call, value) => expectNoMismatch(subject, call(`${value}.0`))),
  },
];
