import { type Client, McpError, type Tool, type ToolResult } from "../client.js";
import { findNamed, readArguments, typeArguments } from "./arguments.js";
import type { Invocation } from "./commands.js";
import { createPrinter } from "./content.js";
import { Exit, usageError } from "./failure.js";
import type { ArgumentFlags, SaveFlags } from "./flags.js";
import { explain } from "./run.js";
import { fieldsOf } from "./schema.js";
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
    const tools = await listIfAllowed(client);
    const fields = tools ? fieldsOf(findNamed("tool", name, tools).inputSchema) : [];
    return client.callTool(name, typeArguments(given, fields), options);
  });

  if (flags.json) printJson(result);
  else if (result.isError) showError(result);
  else {
    const printer = createPrinter(name, flags);
    for (const part of result.content) await printer.content(part);
    if (result.content.length === 0 && result.structuredContent !== undefined) printJson(result.structuredContent);
  }
  return result.isError ? Exit.Failed : Exit.Success;
}

/** A server that refuses to list its tools may still run them. */
async function listIfAllowed(client: Client): Promise<Tool[] | undefined> {
  try {
    return await client.listTools();
  } catch (error) {
    if (error instanceof McpError && explain(error).exitCode === Exit.Refused) return undefined;
    throw error;
  }
}

function showError({ content }: ToolResult): void {
  const text = content.map((part) => (part.type === "text" ? part.text : `(${part.type})`)).join("\n");
  note(`${stderrStyle("red", "tool error:")} ${safeText(text || "It gave no reason")}`);
}
