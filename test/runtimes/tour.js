// Takes our client through examples/kettle.js. It runs inside each runtime, so it uses nothing of Node or Vitest.
import { createClient } from "mcp-millrace/client";

export const PROTOCOLS = ["auto", "legacy", "sse"];

/** What `tour` gives when all is well. */
export const EXPECTED = {
  steps: [1, 2, 3],
  boiled: "Boiled",
  poured: "Poured green",
  change: "kettle://state",
  cancelled: true,
  afterwards: "off",
};

export async function tour(url, protocol) {
  const address = protocol === "sse" ? new URL("sse", url) : url;
  const client = createClient(address, {
    protocol,
    onElicit: () => ({ action: "accept", content: { answer: "green" } }),
  });
  const call = async (name, args, options) => (await client.callTool(name, args, options)).content[0].text;
  try {
    const changes = client.listen({ resourceSubscriptions: ["kettle://state"] });
    await changes.ready;
    const steps = [];
    const boiled = await call("boil", { seconds: 0.3 }, { onProgress: ({ progress }) => steps.push(progress) });
    const { value: change } = await changes[Symbol.asyncIterator]().next();
    const poured = await call("pour");

    const stop = new AbortController();
    const boiling = call("boil", { seconds: 60 }, { signal: stop.signal, onProgress: () => stop.abort() });
    const cancelled = await boiling.catch(() => stop.signal.aborted);
    let afterwards = await call("look");
    for (let tries = 0; afterwards === "on" && tries < 160; tries++) {
      await new Promise((resolve) => setTimeout(resolve, 50));
      afterwards = await call("look");
    }
    return { steps, boiled, poured, change: change.params.uri, cancelled, afterwards };
  } finally {
    await client.close();
  }
}
