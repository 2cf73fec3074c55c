import { program } from "../harness/paths.js";
import { startUpstreams } from "../harness/servers.js";
import { timed, warmUp } from "../harness/under-load.js";

const calling = (client) => async (stage) => {
  const [url] = await startUpstreams(stage);
  // It imports the probe itself, so that no command arrives before it has added its own.
  const process = stage.startMeasured([stage.node, program("client.js"), JSON.stringify({ client, url })]);
  const load = (seconds) => process.ask("load", seconds);
  return {
    process,
    warmUp: (maxSeconds) => warmUp(load, maxSeconds),
    sample: (seconds) => timed(process, () => load(seconds)),
  };
};

export const client = {
  name: "client",
  title: "A client's call, 32 at once",
  contenders: { "bare undici pool": calling("undici"), Millrace: calling("ours") },
  peers: { "TypeScript SDK": calling("sdk") },
  targets: [{ against: "bare undici pool", atMost: 2 }],
};
