// The suite starts all its clients at once, so the fixtures are compiled first.
import { build } from "esbuild";

await build({
  entryPoints: ["conformance/server.ts", "conformance/client.ts"],
  outdir: "build/conformance",
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  tsconfigRaw: {},
});
