// Runs a Worker in workerd, as wrangler would: bundled for its conditions, with the example's settings.
import { readFileSync } from "node:fs";
import { build } from "esbuild";
import { Miniflare } from "miniflare";

const wrangler = JSON.parse(readFileSync(new URL("../examples/workers/wrangler.json", import.meta.url), "utf8"));

export async function bundleWorker(entry, options) {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    format: "esm",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:workers"],
    write: false,
    metafile: true,
    ...options,
  });
  return { code: outputFiles[0].text, metafile };
}

/** `environment` names one of those in wrangler.json. */
export async function startWorker(entry, environment) {
  const settings = { ...wrangler, ...wrangler.env[environment] };
  const objects = settings.durable_objects?.bindings ?? [];
  let output = "";
  const miniflare = new Miniflare({
    modules: [{ type: "ESModule", path: "worker.js", contents: (await bundleWorker(entry)).code }],
    compatibilityDate: settings.compatibility_date,
    compatibilityFlags: settings.compatibility_flags,
    bindings: { MILLRACE_SECRET: crypto.randomUUID() },
    durableObjects: Object.fromEntries(objects.map(({ name, class_name }) => [name, class_name])),
    // Otherwise it fetches sample data for `request.cf`.
    cf: false,
    host: "127.0.0.1",
    port: 0,
    // Miniflare's own Worker in front of ours would hide a caller's disconnect.
    unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
    handleRuntimeStdio(...streams) {
      for (const stream of streams) stream.on("data", (text) => (output += text));
    },
  });
  const url = new URL("/mcp", await miniflare.unsafeGetDirectURL()).href;
  return { url, output: () => output, stop: () => miniflare.dispose() };
}
