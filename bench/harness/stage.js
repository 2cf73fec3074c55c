// Processes and cores. What is measured has one core to itself; load, upstreams and this script share another.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { installNode24, run } from "../../interop/install.js";
import { inBench } from "./paths.js";

const PATIENCE_MS = 90_000;
const STOP_MS = 3000;

const running = new Set();
process.on("exit", () => {
  for (const child of running) child.kill();
});
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => process.exit(128 + constants.signals[name]));

/** Picks the first and the last core that we may use, and moves this process to the first. */
export async function takeCores() {
  if (process.platform !== "linux") throw new Error("The benchmark needs Linux, for taskset and /proc");
  const allowed = /Cpus_allowed_list:(.*)/.exec(readFileSync("/proc/self/status", "utf8"))[1].match(/\d+/g);
  const cores = { load: allowed[0], measured: allowed.at(-1) };
  if (cores.load === cores.measured) throw new Error("The benchmark needs two cores");
  await pin(process.pid, cores.load);
  return cores;
}

const pin = (pid, coreList) => run("taskset", ["--all-tasks", "--cpu-list", "--pid", coreList, String(pid)]);

export async function findNode(wanted = process.execPath) {
  const path = wanted === "24" ? await installNode24() : wanted;
  return { path, version: (await run(path, ["--version"])).trim() };
}

/** Distinct free ports on loopback. */
export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

export const urlOf = (port, path = "/mcp") => `http://127.0.0.1:${port}${path}`;

/** Starts one row's processes, and ends them all on `close`. `node` is the binary that is measured. */
export function createStage({ cores, node }) {
  const cleanUps = [];
  const measured = [];

  function start(core, command, env) {
    const started = startProcess(["taskset", "--cpu-list", core, ...command], env);
    cleanUps.push(started.stop);
    if (core === cores.measured) measured.push(started.pid);
    return started;
  }

  return {
    node,
    cores,
    /** The command for a Node program that can be asked for its heap and its profile. */
    probed: (...args) => [node, "--expose-gc", "--import", inBench("harness/probe.js"), ...args],
    startMeasured: (command, env) => start(cores.measured, command, env),
    startBeside: (command, env) => start(cores.load, command, env),
    /** Lets the measured processes use both cores for a while. */
    async unpinned(work) {
      for (const pid of measured) await pin(pid, `${cores.load},${cores.measured}`);
      await work();
      for (const pid of measured) await pin(pid, cores.measured);
    },
    onClose: (cleanUp) => cleanUps.push(cleanUp),
    async close() {
      for (const cleanUp of cleanUps.reverse()) await cleanUp();
    },
  };
}

function startProcess([command, ...args], env) {
  // All traffic is for loopback, whatever proxy the shell names.
  const environment = { ...process.env, NODE_ENV: "production", NO_PROXY: "*", no_proxy: "*", ...env };
  for (const name of Object.keys(environment)) if (/^(https?|all)_proxy$/i.test(name)) delete environment[name];
  const child = spawn(command, args, { env: environment, stdio: ["ignore", "ignore", "pipe", "ipc"] });
  running.add(child);
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (text) => {
    log = (log + text).slice(-2000);
  });
  const exited = once(child, "exit").finally(() => running.delete(child));
  const failure = (what) => new Error(`${args.slice(2).join(" ")} ${what}\n${log}`);

  return {
    pid: child.pid,

    /** CPU time of all the process's threads, in user and kernel mode, without its children's. */
    cpuMicroseconds() {
      if (!running.has(child)) throw failure("exited");
      const tasks = `/proc/${child.pid}/task`;
      const nanoseconds = (task) => Number.parseInt(readFileSync(`${tasks}/${task}/schedstat`, "utf8"), 10);
      return readdirSync(tasks).reduce((sum, task) => sum + nanoseconds(task), 0) / 1000;
    },

    async listensOn(port) {
      const deadline = Date.now() + PATIENCE_MS;
      while (!(await accepts(port))) {
        if (!running.has(child) || Date.now() > deadline) throw failure("did not start");
        await sleep(25);
      }
    },

    /** Sends a command to probe.js, and waits for its answer. */
    async ask(command, argument) {
      child.send({ command, argument }, () => {});
      const answered = once(child, "message", { signal: AbortSignal.timeout(PATIENCE_MS) });
      const answer = await Promise.race([answered, exited.then(() => undefined)]);
      if (!answer) throw failure("exited");
      return answer[0].value;
    },

    async stop() {
      child.kill();
      const timer = setTimeout(() => child.kill("SIGKILL"), STOP_MS);
      await exited;
      clearTimeout(timer);
      child.stderr.destroy();
    },
  };
}

function accepts(port) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
