// Parses the command line. A command's own code loads only once it is chosen.
import { createRequire } from "node:module";
import { Command } from "commander";
import { COMMANDS } from "./commands.js";
import { Exit } from "./failure.js";
import { OVERVIEW, SUMMARIES, TARGET_HELP } from "./overview.js";

export async function runProgram(argv: readonly string[]): Promise<void> {
  // All that follows "--" is the server's own command line.
  const cut = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const serverCommand = argv.slice(cut + 1);

  const program = new Command("millrace")
    .version(createRequire(import.meta.url)("mcp-millrace/package.json").version)
    .showHelpAfterError('Add --help to see the options and some examples. A stdio command goes last, after "--".')
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? Exit.Success : Exit.Usage));
  program.helpInformation = () => `${OVERVIEW}\n`;

  for (const name of Object.keys(SUMMARIES) as (keyof typeof SUMMARIES)[]) {
    const { usage, examples, flags, load } = COMMANDS[name];
    const command = program.command(name).usage(usage).description(SUMMARIES[name]).argument("[words...]");
    if (argv.includes(name)) for (const addFlags of flags) addFlags(command);
    command.addHelpText("after", `${TARGET_HELP}\n\nExamples:\n${examples.map((line) => `  ${line}`).join("\n")}`);
    command.action(async (words: string[], given: object) => {
      const { runCommand } = await import("./run.js");
      await runCommand(load, { name, words, serverCommand, flags: given }, command);
    });
  }
  await program.parseAsync(argv.slice(0, cut), { from: "user" });
}
