import { createClient } from "mcp-millrace/client";
import { createHost, textOf } from "./callers.js";

/** Our client behind the interface of callers.js. `server` is a URL or a Service. */
export function connectOwn(server, options) {
  const host = createHost();
  const client = createClient(server, {
    onElicit: host.elicit,
    onSample: host.sample,
    onRoots: () => host.roots().roots,
    ...options,
  });
  const defaults = {};

  async function watch(filter, onChange) {
    const changes = client.listen(filter);
    await changes.ready;
    // A change that is only presumed, after a gap, must not stand in for the one under test.
    (async () => {
      for await (const change of changes) if (!change.missed) onChange(change.params);
    })().catch(console.error);
  }

  return {
    seen: host.seen,
    call: async (name, args, options) => textOf(await client.callTool(name, args, { ...defaults, ...options })),
    listTools: async () => (await client.listTools()).map(({ name }) => name),
    wantLogs: () => Object.assign(defaults, { onLog: host.log }),
    watchResource: (uri) => watch({ resourceSubscriptions: [uri] }, host.updated),
    watchTools: () => watch({ toolsListChanged: true }, host.toolsChanged),
    close: () => client.close(),
  };
}
