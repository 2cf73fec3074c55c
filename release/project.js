// Projects as a user would have them. They lie outside the repository, where none of our development packages is found.
import { execFile } from "node:child_process";
import { cp, mkdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
export const tool = (name) => inRepository(`release/node_modules/.bin/${name}`);

/** The binary itself: the launcher in .bin passes no signals on. */
export const DENO = [inRepository("release/node_modules/deno/deno"), "run", "--unstable-no-legacy-abort"];

/** Runs a program to its end and gives its standard output. The error of one that fails holds all that it wrote. */
export function run([command, ...args], cwd) {
  return new Promise((resolve, reject) => {
    const settle = (error, stdout) => (error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout));
    execFile(command, args, { cwd, timeout: 300_000 }, settle).stdin.end();
  });
}

export const npm = (args, cwd) => run(["npm", ...args, "--prefer-offline", "--no-audit", "--no-fund"], cwd);

/** Builds and packs the repository, and gives the tarball's path. */
export async function pack(folder) {
  const name = await npm(["pack", "--silent", "--pack-destination", folder], inRepository(""));
  return join(folder, name.trim());
}

/** Commits the working tree to a new repository, and gives its URL. */
export async function commit(folder) {
  await run(["git", "init", "--quiet", "--bare", folder]);
  const git = [
    "git",
    "--git-dir",
    folder,
    "--work-tree",
    ".",
    "-c",
    "user.name=check",
    "-c",
    "user.email=check@localhost",
  ];
  await run([...git, "add", "--all"], inRepository(""));
  await run([...git, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "Check"], inRepository(""));
  return `git+file://${folder}`;
}

/** Installs the package into a new, empty project. */
export async function install(source, project) {
  await mkdir(project);
  await writeFile(join(project, "package.json"), '{ "private": true, "type": "module" }\n');
  await npm(["install", source], project);
  return project;
}

/** Adds what the examples and the README need beside the package. */
export async function addExamples(project) {
  await cp(inRepository("examples"), join(project, "examples"), { recursive: true });
  await cp(inRepository("test/runtimes/tour.js"), join(project, "tour.js"));
  await cp(inRepository("node_modules/zod"), join(project, "node_modules/zod"), { recursive: true });
  await symlink(inRepository("release/node_modules/fastify"), join(project, "node_modules/fastify"));
}
