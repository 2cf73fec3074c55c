import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

test("the report of the public surface is current", { timeout: 120_000 }, () => {
  execFileSync(process.execPath, ["release/surface.js", "build/surface.txt"]);
  const advice = 'The public surface has changed. If that is meant, run "npm run surface" and commit the result';
  expect(readFileSync("build/surface.txt", "utf8"), advice).toBe(readFileSync("release/surface.txt", "utf8"));
});
