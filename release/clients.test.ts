import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { startExample } from "../test/runtimes/start.js";
import { EXPECTED, PROTOCOLS } from "../test/runtimes/tour.js";
import { rpc } from "../test/support/wire.js";
import { DENO, run, tool } from "./project.js";
import { startWorker } from "./workerd.js";

const cwd = inject("project");

async function script(name, code) {
  await writeFile(join(cwd, name), `import { tour } from "./tour.js";\n${code}\n`);
  return join(cwd, name);
}

const asProcess = (command) => async (call) =>
  JSON.parse(await run([...command, await script("main.js", `console.log(JSON.stringify(await ${call}));`)], cwd));

const RUNTIMES = {
  Bun: asProcess([tool("bun")]),
  Deno: asProcess([...DENO, "--allow-net=127.0.0.1", "--allow-env=MILLRACE_SECRET"]),
  async workerd(call) {
    const worker = await startWorker(
      await script("main.js", `export default { fetch: () => ${call}.then((seen) => Response.json(seen)) };`),
    );
    onTestFinished(worker.stop);
    return (await fetch(worker.url)).json();
  },
};

async function kettleOnBun() {
  const { url, stop } = await startExample([tool("bun"), "examples/bun.js"], { cwd });
  onTestFinished(() => stop());
  return url;
}

describe.each(Object.keys(RUNTIMES))("the client in %s", (runtime) => {
  test.each(PROTOCOLS)("protocol %s streams, listens, answers and cancels", async (protocol) => {
    expect(await RUNTIMES[runtime](`tour("${await kettleOnBun()}", "${protocol}")`)).toEqual(EXPECTED);
  });
});

test("a quiet call outlasts Bun's idle timeout", { timeout: 60_000 }, async () => {
  const { result } = await rpc(
    await kettleOnBun(),
    "tools/call",
    { name: "boil", arguments: { seconds: 13 } },
    {
      headers: { accept: "application/json" },
    },
  );
  expect(result.content[0].text).toBe("Boiled");
});
