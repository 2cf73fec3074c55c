import { notListed, readArguments, typeArguments } from "./arguments.js";
import { createPrinter } from "./content.js";
import { Exit, usageError } from "./failure.js";
import type { ArgumentFlags, SaveFlags } from "./flags.js";
import type { Invocation } from "./invocation.js";
import { asText, promptFields } from "./schema.js";
import { type ClientFlags, withClient } from "./session.js";
import { resolveTarget } from "./target.js";
import { printJson, safeLine } from "./terminal.js";

export async function run(invocation: Invocation<ClientFlags & ArgumentFlags & SaveFlags>): Promise<number> {
  const { flags } = invocation;
  const { target, words } = await resolveTarget(invocation, Number.POSITIVE_INFINITY);
  const [name, ...pairs] = words;
  if (name === undefined) throw usageError("Name the prompt to get", 'Run "millrace list" to see the prompts.');
  const given = await readArguments(pairs, flags);

  const result = await withClient(target, invocation, async (client, options) => {
    const prompts = await client.listPrompts();
    const prompt = prompts.find((listed) => listed.name === name);
    if (!prompt) throw notListed("prompt", name, prompts);
    const fields = promptFields(prompt);
    const args = Object.entries(typeArguments(given, fields)).map(([key, value]) => [key, asText(value)]);
    return client.getPrompt(name, Object.fromEntries(args), options);
  });

  if (flags.json) printJson(result);
  else {
    const printer = createPrinter(name, flags);
    for (const [index, { role, content }] of result.messages.entries()) {
      if (result.messages.length > 1) printer.text(`${index > 0 ? "\n" : ""}[${safeLine(role)}]`);
      await printer.content(content);
    }
  }
  return Exit.Success;
}
