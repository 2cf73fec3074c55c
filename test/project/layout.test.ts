import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { MILLRACE } from "../../src/protocol/versions.js";

const files = readdirSync("src", { recursive: true })
  .map((path) => path.replaceAll("\\", "/"))
  .filter((path) => path.endsWith(".ts"));

/** What each file imports: our files by their path within src, and others by their name. */
const imports = new Map(
  files.map((file) => {
    const names = [...readFileSync(`src/${file}`, "utf8").matchAll(/(?:from |import\(|^import )"([^"]+)"/gm)].map(
      ([, name]) => name,
    );
    return [
      file,
      names.map((name) =>
        name.startsWith(".") ? posix.join(posix.dirname(file), name).replace(/\.js$/, ".ts") : name,
      ),
    ];
  }),
);

const within = (path, ...folders) => folders.some((folder) => path.startsWith(`${folder}/`));
const breaches = (isBreach) =>
  [...imports].flatMap(([file, names]) =>
    names.filter((name) => isBreach(file, name)).map((name) => `${file} → ${name}`),
  );

test("protocol imports nothing else of ours", () => {
  expect(breaches((file, name) => within(file, "protocol") && imports.has(name) && !within(name, "protocol"))).toEqual(
    [],
  );
});

test("server and client import neither each other nor legacy", () => {
  expect(breaches((file, name) => within(file, "server") && within(name, "client", "legacy"))).toEqual([]);
  expect(breaches((file, name) => within(file, "client") && within(name, "server", "legacy"))).toEqual([]);
});

test("node: modules appear only in node, redis and cli", () => {
  expect(
    breaches((file, name) => name.startsWith("node:") && !within(file, "node", "redis", "cli") && file !== "cli.ts"),
  ).toEqual([]);
});

test("the command uses only the package's entries", () => {
  const isInner = (name) => imports.has(name) && name.includes("/") && !within(name, "cli");
  expect(breaches((file, name) => (file === "cli.ts" || within(file, "cli")) && isInner(name))).toEqual([]);
});

test("there are no cycles", () => {
  const cleared = new Set();
  const visit = (file, way) => {
    expect(way, `a cycle through ${file}`).not.toContain(file);
    if (cleared.has(file)) return;
    for (const name of imports.get(file) ?? []) visit(name, [...way, file]);
    cleared.add(file);
  };
  for (const file of files) visit(file, []);
});

test("we tell peers the package's name and version", () => {
  expect(JSON.parse(readFileSync("package.json", "utf8"))).toMatchObject(MILLRACE);
});
