// Emits the declarations into dist/types, or the folder given, and keeps those that the entries reach.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const folder = process.argv[2] ?? "dist/types";
const tsc = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc", "--outDir", folder], { stdio: "inherit" });
if (tsc.status !== 0) process.exit(1);

const entries = Object.values(JSON.parse(readFileSync("package.json", "utf8")).exports).filter(({ types }) => types);
const reached = new Set(entries.map(({ types }) => join(folder, basename(types))));
for (const file of reached) {
  for (const [, path] of readFileSync(file, "utf8").matchAll(/(?:from |import[ (])"(\.[^"]+)\.js"/g)) {
    reached.add(join(dirname(file), `${path}.d.ts`));
  }
}

function prune(path) {
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    const child = join(path, entry.name);
    if (entry.isDirectory()) prune(child);
    else if (!reached.has(child)) rmSync(child);
  }
}
prune(folder);
