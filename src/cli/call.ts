import type { ToolResult } from "../client.js";
import { notListed, readArguments, typeArguments } from "./arguments.js";
import { createPrinter } from "./content.js";
import { Exit, usageError } from "./failure.js";
import type { ArgumentFlags, SaveFlags } from "./flags.js";
import type { Invocation } from "./invocation.js";
import { explain } from "./run.js";
import { fieldsOf } from "./schema.js";
import { hideSecrets } from "./secrets.js";
import { type ClientFlags, withClient } from "./session.js";
import { resolveTarget } from "./target.js";
import { note, printJson, safeText, stderrStyle } from "./terminal.js";

export async function run(invocation: Invocation<ClientFlags & ArgumentFlags & SaveFlags>): Promise<number> {
  const { flags } = invocation;
  const { target, words } = await resolveTarget(invocation, Number.POSITIVE_INFINITY);
  const [name, ...pairs] = words;
  if (name === undefined) throw usageError("Name the tool to call", 'Run "millrace list" to see the tools.');
  const given = await readArguments(pairs, flags);

  const result = await withClient(target, invocation, async (client, options) => {
    // A server that refuses to list its tools may still run them.
    const tools = await client.listTools().catch(unlessRefused);
    const tool = tools?.find((listed) => listed.name === name);
    const calling = client.callTool(name, typeArguments(given, fieldsOf(tool?.inputSchema)), options);
    if (tool || !tools) return calling;
    // A tool that is not listed is tried all the same: it may only be waiting for a wider sign-in.
    const outcome = await calling.catch(unlessRefused);
    if (outcome && !outcome.isError) return outcome;
    if (outcome) showError(outcome);
    throw notListed("tool", name, tools);
  });

  if (flags.json) printJson(result);
  else if (result.isError) showError(result);
  else if (flags.output && result.content.length > 0 && result.content.every((part) => part.type === "text")) {
    const text = result.content.map((part) => part.text).join("\n");
    await createPrinter(name, flags, { isExact: true }).resource({ uri: name, text });
  } else {
    const printer = createPrinter(name, flags);
    for (const part of result.content) await printer.content(part);
    if (result.content.length === 0 && result.structuredContent !== undefined) printJson(result.structuredContent);
  }
  return result.isError ? Exit.Failed : Exit.Success;
}

function unlessRefused(error: unknown): undefined {
  if (explain(error).exitCode !== Exit.Refused) throw error;
}

function showError({ content }: ToolResult): void {
  const text = content.map((part) => (part.type === "text" ? part.text : `(${part.type})`)).join("\n");
  note(`${stderrStyle("red", "tool error:")} ${safeText(hideSecrets(text) || "It gave no reason")}`);
}
