import { spawn } from "node:child_process";
import { once } from "node:events";
import { until } from "../matrix/until.js";

const MCP_URL = /http:\/\/127\.0\.0\.1:\d+\/mcp/;

/** Starts an example on a free port, and waits for the URL that it prints. */
export async function startExample([command, ...args], { cwd, env, prints = MCP_URL } = {}) {
  const child = spawn(command, args, { cwd, env: { ...process.env, PORT: "0", ...env } });
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (text) => (output += text));

  async function stop(signal = "SIGKILL") {
    child.kill(signal);
    return (await exited)[0];
  }

  try {
    const printed = () => prints.exec(output)?.[0];
    await until("its URL", () => printed() || child.exitCode !== null, 50_000);
    if (!printed()) throw new Error("It exited");
    return { url: printed(), output: () => output, stop };
  } catch (error) {
    await stop();
    throw new Error(`${[command, ...args].join(" ")} did not start. ${error.message}\n${output}`);
  }
}
