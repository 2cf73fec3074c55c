import { ours, tmcp } from "../harness/servers.js";
import { underLoad } from "../harness/under-load.js";
import { toolCall } from "../harness/wire.js";

export const fetchAdapter = {
  name: "fetch",
  title: "A call to a fetch handler behind @hono/node-server",
  contenders: {
    tmcp: underLoad(tmcp(), toolCall()),
    Millrace: underLoad(ours({ asFetchHandler: true }), toolCall()),
  },
  targets: [{ against: "tmcp", atMost: 0.5 }],
};

export const fetchAdapterOnNode24 = { ...fetchAdapter, name: "fetch-24", node: "24" };
