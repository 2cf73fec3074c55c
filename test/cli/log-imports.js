// Preloaded into a process, this prints what the process imports.
import { writeSync } from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export async function resolve(specifier, context, next) {
  const resolved = await next(specifier, context);
  if (context.parentURL?.includes("/dist/")) writeSync(2, `${resolved.url}\n`);
  return resolved;
}
