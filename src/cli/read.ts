import { createPrinter } from "./content.js";
import { Exit, usageError } from "./failure.js";
import type { SaveFlags } from "./flags.js";
import type { Invocation } from "./invocation.js";
import { type ClientFlags, withClient } from "./session.js";
import { resolveTarget } from "./target.js";
import { printJson } from "./terminal.js";

export async function run(invocation: Invocation<ClientFlags & SaveFlags>): Promise<number> {
  const { flags } = invocation;
  const { target, words } = await resolveTarget(invocation, 1);
  const [uri] = words;
  if (uri === undefined) throw usageError("Give the URI of a resource", 'Run "millrace list" to see the resources.');

  const result = await withClient(target, invocation, (client, options) => client.readResource(uri, options));
  if (flags.json) printJson(result);
  else {
    const stem = uri.replace(/^.*\/|\.\w+$/g, "");
    const printer = createPrinter(stem, flags, { isExact: result.contents.length === 1 });
    for (const contents of result.contents) await printer.resource(contents);
  }
  return Exit.Success;
}
