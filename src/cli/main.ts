// The process around a command: its signals, its streams and its end.
import { Exit } from "./failure.js";
import { runProgram } from "./program.js";

export async function main(argv: readonly string[]): Promise<void> {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => (stop.signal.aborted ? process.exit(Exit.Interrupted) : stop.abort(name)));
  }
  // Arguments may still be awaited on stdin.
  stop.signal.addEventListener("abort", () => process.stdin.destroy());
  const outputs = [process.stdout, process.stderr];
  // A reader that has left, such as `head`, is no error.
  for (const stream of outputs) stream.on("error", () => {});

  const exitCode = await runProgram(argv, stop.signal);
  await Promise.all(outputs.map((stream) => new Promise((flushed) => stream.write("", flushed))));
  process.exit(exitCode);
}
