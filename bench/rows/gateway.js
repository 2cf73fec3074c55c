import { byteProxy, gateway, startUpstreams } from "../harness/servers.js";
import { underLoad } from "../harness/under-load.js";
import { toolCall } from "../harness/wire.js";

function throughProxy(settings) {
  const start = async (stage) => byteProxy({ ...settings, upstream: (await startUpstreams(stage))[0] })(stage);
  return underLoad(start, toolCall());
}

/** Calls the last of the servers, on the merged path. */
const throughGateway = (servers) => underLoad(gateway(servers), toolCall({ name: `s${servers}__tool_7` }));

export const hop = {
  name: "hop",
  title: "A call through the gateway",
  contenders: { "node:http byte proxy": throughProxy(), Millrace: throughGateway(2) },
  peers: { "undici byte proxy": throughProxy({ undici: true }) },
  targets: [{ against: "node:http byte proxy", atMost: 1.6 }],
};

export const manyServers = {
  name: "many-servers",
  title: "A call through a gateway of 50 servers",
  contenders: { "Millrace, 2 servers": throughGateway(2), "Millrace, 50 servers": throughGateway(50) },
  targets: [{ of: "Millrace, 50 servers", against: "Millrace, 2 servers", atMost: 1.1 }],
};
