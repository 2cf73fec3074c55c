import { bare, ours, sdk, tmcp } from "../harness/servers.js";
import { underLoad } from "../harness/under-load.js";

export const BARE = "bare node:http";

/** The part of a row that gives one work to Millrace, bare node:http, the Node peers and any `others`. */
export function againstBare(work, others = {}) {
  const peers = Object.entries({ tmcp: tmcp(), "TypeScript SDK": sdk(), ...others });
  return {
    contenders: { [BARE]: underLoad(bare(), work), Millrace: underLoad(ours(), work) },
    peers: Object.fromEntries(peers.map(([name, start]) => [name, underLoad(start, work)])),
    sameReply: true,
    targets: [{ against: BARE, atMost: 1.3 }],
  };
}
