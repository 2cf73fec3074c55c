#!/usr/bin/env node
// Only names, flags and help text load here. A command's own code loads when it is used.
import { createRequire } from "node:module";
import { Command } from "commander";
import { COMMANDS, TARGET_HELP } from "./cli/commands.js";
import { Exit } from "./cli/failure.js";

// All that follows "--" is the server's own command line.
const argv = process.argv.slice(2);
const cut = argv.includes("--") ? argv.indexOf("--") : argv.length;
const serverCommand = argv.slice(cut + 1);

const program = new Command("millrace")
  .description("Serve, bridge and call MCP servers of any generation.")
  .version(createRequire(import.meta.url)("mcp-millrace/package.json").version)
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .showHelpAfterError("Add --help to see the options and some examples.")
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? Exit.Success : Exit.Usage))
  .addHelpText("after", `${TARGET_HELP}\n\nRun "millrace <command> --help" for its options and examples.`);

for (const { name, usage, summary, examples, flags, load } of COMMANDS) {
  const command = program.command(name).usage(usage).description(summary).argument("[words...]");
  for (const addFlags of flags) addFlags(command);
  command.addHelpText("after", `${TARGET_HELP}\n\nExamples:\n${examples.map((line) => `  ${line}`).join("\n")}`);
  command.action(async (words: string[], given: object) => {
    const { runCommand } = await import("./cli/run.js");
    await runCommand(load, { name, words, serverCommand, flags: given }, command);
  });
}

await program.parseAsync(argv.slice(0, cut), { from: "user" });
