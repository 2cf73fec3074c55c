import { openListeners } from "../harness/listeners.js";
import { bare, gateway, ours, sdk, tmcp } from "../harness/servers.js";
import { median } from "../harness/statistics.js";
import { post, toolCall } from "../harness/wire.js";
import { BARE } from "./against-bare.js";

const IDLE_STREAMS = 5000;
/** Opened first, so that the code and tables that any stream needs are not counted. */
const FIRST_STREAMS = 250;
const LISTENERS = 10_000;
const UPDATES = { warmUp: 2, timed: 5 };

const holdingStreams =
  (start, count = IDLE_STREAMS) =>
  async (stage) => {
    const { url, process } = await start(stage);
    return {
      async sample() {
        const first = await openListeners(url, FIRST_STREAMS);
        try {
          const before = await process.ask("heap");
          const streams = await openListeners(url, count);
          const after = await process.ask("heap").finally(streams.close);
          return { heap: (after - before) / count / 1024 };
        } finally {
          first.close();
        }
      },
    };
  };

export const listenHeap = {
  name: "listen-heap",
  title: "5,000 idle listen streams",
  // A second round would find tables that the first had already grown.
  maxRounds: 1,
  contenders: { [BARE]: holdingStreams(bare()), Millrace: holdingStreams(ours()) },
  // These take most of a minute to open 5,000.
  peers: {
    "tmcp, at 1,000": holdingStreams(tmcp(), 1000),
    "TypeScript SDK, at 1,000": holdingStreams(sdk({ withNote: true }), 1000),
  },
  targets: [{ metric: "heap", atMost: 8 }],
};

/** Times a change at `source` until the last listener at `url` has heard. The source must have `subscriptions`. */
function notifying({ url, process, source, subscriptions }) {
  const touch = toolCall({ name: "touch", answer: String(subscriptions) });

  async function update(listeners) {
    const [started, cpuBefore] = [performance.now(), process.cpuMicroseconds()];
    const heard = listeners.nextUpdate().then(() => performance.now());
    const [heardAt] = await Promise.all([heard, post(source, touch).then(({ messages }) => touch.verify(messages))]);
    return { time: heardAt - started, cpu: process.cpuMicroseconds() - cpuBefore };
  }

  async function sample() {
    const listeners = await openListeners(url, LISTENERS);
    try {
      const updates = [];
      while (updates.length < UPDATES.warmUp + UPDATES.timed) updates.push(await update(listeners));
      const middle = (figure) => median(updates.slice(UPDATES.warmUp).map((each) => each[figure]));
      return { time: middle("time"), cpuPerListener: middle("cpu") / LISTENERS };
    } finally {
      listeners.close();
    }
  }

  return { process, sample };
}

export const fanOut = {
  name: "fan-out",
  title: "One update to 10,000 listeners, who share one upstream subscription",
  maxRounds: 3,
  contenders: {
    async [BARE](stage) {
      const server = await bare()(stage);
      return notifying({ ...server, source: server.url, subscriptions: LISTENERS });
    },
    async Millrace(stage) {
      const { url, process, upstreams } = await gateway(1)(stage);
      return notifying({ url: new URL("/s1/mcp", url).href, process, source: upstreams[0], subscriptions: 1 });
    },
  },
  targets: [{ against: BARE, metric: "time", atMost: 1.5 }],
};
