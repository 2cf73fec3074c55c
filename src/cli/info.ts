import type { Implementation } from "../client.js";
import type { Invocation } from "./commands.js";
import { Exit } from "./failure.js";
import { isObject } from "./input.js";
import { type ClientFlags, withClient } from "./session.js";
import { describeTarget, resolveTarget } from "./target.js";
import { paragraph, print, printJson, safeLine, stdoutStyle } from "./terminal.js";

export async function run(invocation: Invocation<ClientFlags>): Promise<number> {
  const { target } = await resolveTarget(invocation);
  const found = await withClient(target, invocation, (client) => client.discover());
  const { supportedVersions, capabilities = {}, instructions } = found;
  const serverInfo = found._meta?.["io.modelcontextprotocol/serverInfo"] as Implementation | undefined;
  if (invocation.flags.json) {
    printJson({ serverInfo, supportedVersions, capabilities, instructions });
    return Exit.Success;
  }

  const offered = Object.entries(capabilities).map(([name, details]) => {
    const features = Object.keys(isObject(details) ? details : {}).filter((feature) => details[feature]);
    return features.length > 0 ? `${name} (${features.join(", ")})` : name;
  });
  const rows = {
    Server: serverInfo && `${serverInfo.title ?? serverInfo.name} ${serverInfo.version ?? ""}`,
    About: serverInfo?.description,
    Target: describeTarget(target),
    Revisions: supportedVersions.join(", "),
    Offers: offered.join(", ") || "nothing",
  };
  for (const [label, value] of Object.entries(rows)) {
    if (value) print(`${stdoutStyle("bold", label.padEnd(10))} ${safeLine(value)}`);
  }
  if (instructions) print(`\n${stdoutStyle("bold", "Instructions")}\n${paragraph(instructions, 2)}`);
  return Exit.Success;
}
