import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The path of a program on PATH or in the usual system folders. */
export function findProgram(name) {
  const folders = [...process.env.PATH.split(delimiter), "/usr/sbin", "/usr/local/sbin"];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** For `describe.runIf(needs("nginx"))`. Says what is missing; in CI that is an error, never a skip. */
export function needs(...programs) {
  const missing = programs.filter((name) => !findProgram(name)).join(" and ");
  if (!missing) return true;
  if (process.env.CI) throw new Error(`These tests need ${missing}`);
  process.stderr.write(`Skipping tests that need ${missing} on PATH\n`);
  return false;
}
