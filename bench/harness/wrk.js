import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { inBench } from "./paths.js";
import { ID } from "./wire.js";

const DRAIN_SECONDS = 20;

/** Runs wrk on this process's core, and throws on any bad status, socket error or missing reply. */
export async function wrk({ url, headers, bodyFile, firstId, seconds, connections, check }) {
  const limit = `${Math.ceil(seconds) + DRAIN_SECONDS}s`;
  const options = ["-t1", `-c${connections}`, `-d${limit}`, "--timeout", limit, "-s", inBench("harness/load.lua")];
  const headerOptions = Object.entries(headers).flatMap(([name, value]) => ["-H", `${name}: ${value}`]);
  const scriptArguments = [bodyFile, ID, firstId, seconds, connections, check ? "check" : "count"].map(String);
  const child = spawn("wrk", [...options, ...headerOptions, url, "--", ...scriptArguments], {
    stdio: ["ignore", "pipe", "inherit"],
  });

  const said = {};
  createInterface(child.stdout).on("line", (line) => {
    const [, word, rest] = /^(drained|wrong|summary) (.*)/.exec(line) ?? [];
    if (word) said[word] ??= rest;
    if (word === "drained" || word === "wrong") child.kill("SIGINT");
  });
  await once(child, "close").catch((error) => {
    throw new Error(`Cannot run wrk (Debian's package "wrk"): ${error.message}`);
  });

  if (said.wrong !== undefined) throw new Error(`A reply under load was no result: ${said.wrong}`);
  if (!said.summary) throw new Error("wrk gave no summary");
  const summary = JSON.parse(said.summary);
  if (summary.badStatuses > 0) throw new Error(`${summary.badStatuses} replies had an error status`);
  if (summary.socketErrors > 0) throw new Error(`${summary.socketErrors} socket errors`);
  if (!said.drained) throw new Error(`Some requests had no reply after ${DRAIN_SECONDS} s`);
  return { ...summary, elapsed: Number(said.drained) };
}
