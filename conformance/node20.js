// Node 20 has no `fs.globSync`. The suite imports it, but only for commands that we do not run.
import fs from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

const WITH_GLOB_SYNC = 'data:text/javascript,export * from "node:fs"; export const globSync = undefined;';

export function resolve(specifier, context, next) {
  const isSuite = context.parentURL?.includes("@modelcontextprotocol/conformance");
  return specifier === "fs" && isSuite ? { url: WITH_GLOB_SYNC, shortCircuit: true } : next(specifier, context);
}

if (isMainThread && !fs.globSync) register(import.meta.url);
