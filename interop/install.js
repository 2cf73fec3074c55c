// Installs and builds what the peers need. Each step is skipped while its inputs stay the same.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The absolute path of something under interop/. */
export const here = (...parts) => join(fileURLToPath(new URL(".", import.meta.url)), ...parts);

/** Runs a program to its end and returns its standard output. The error of one that fails holds all that it wrote. */
export function run(command, args, options) {
  return new Promise((resolve, reject) => {
    const settle = (error, stdout) => (error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout));
    execFile(command, args, { timeout: 600_000, maxBuffer: 2 ** 26, ...options }, settle).stdin.end();
  });
}

const underWay = new Map();

/** Calls `make` unless `output` exists and was made from the same `inputs`, which are files. Resolves with `output`. */
function unlessMade(output, inputs, make) {
  if (!underWay.has(output)) underWay.set(output, makeIfStale(output, inputs, make));
  return underWay.get(output);
}

async function makeIfStale(output, inputs, make) {
  const hash = createHash("sha256");
  for (const input of inputs) hash.update(await readFile(input));
  const stamp = here("build", "stamps", createHash("sha256").update(output).digest("hex"));
  const digest = hash.digest("hex");
  if (existsSync(output) && existsSync(stamp) && (await readFile(stamp, "utf8")) === digest) return output;
  await mkdir(here("build", "stamps"), { recursive: true });
  await rm(stamp, { force: true });
  await make();
  await writeFile(stamp, digest);
  return output;
}

async function filesIn(folder) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile());
  return files.map((entry) => join(entry.parentPath, entry.name)).sort();
}

/** Installs the lock file in this folder, and returns its node_modules. Install scripts run only if asked to. */
export function installPackages(folder, { scripts = false } = {}) {
  const args = [
    "ci",
    "--prefix",
    folder,
    "--prefer-offline",
    "--no-audit",
    "--no-fund",
    `--ignore-scripts=${!scripts}`,
  ];
  const inputs = [join(folder, "package-lock.json")];
  return unlessMade(join(folder, "node_modules"), inputs, () => run("npm", args, { cwd: folder }));
}

/** Returns the path of Node 24's binary. */
export async function installNode24() {
  return join(await installPackages(here("node24"), { scripts: true }), "node", "bin", "node");
}

/** Makes a virtual environment from requirements that pin every package, and returns the path of its Python. */
export function installPython(
  requirements = here("python", "requirements.txt"),
  environment = here("build", "python"),
) {
  const python = join(environment, "bin", "python");
  return unlessMade(python, [requirements], async () => {
    await run("python3", ["-m", "venv", "--clear", environment]);
    await run(python, ["-m", "pip", "install", "--no-deps", "--no-compile", "--requirement", requirements]);
  });
}

/** Builds the Go module in this folder, and returns the path of the binary. */
export async function buildGo(folder = here("go"), binary = here("build", "go-peer")) {
  const build = () => run("go", ["build", "-buildvcs=false", "-o", binary, "."], { cwd: folder });
  return unlessMade(binary, await filesIn(folder), build);
}

/** Compiles the Spring AI peer, and returns its class path. */
export async function buildSpring() {
  const libraries = here("build", "spring", "class-path.txt");
  const args = ["--batch-mode", "--quiet", "compile", "dependency:build-classpath", `-Dmdep.outputFile=${libraries}`];
  const env = { ...process.env, MAVEN_OPTS: `${process.env.MAVEN_OPTS ?? ""} -XX:TieredStopAtLevel=1` };
  await unlessMade(libraries, await filesIn(here("spring")), () => run("mvn", args, { cwd: here("spring"), env }));
  return [here("build", "spring", "classes"), await readFile(libraries, "utf8")].join(delimiter);
}
