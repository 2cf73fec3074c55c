// The usual contender: a server on the measured core, with wrk sending it one kind of request.
import { rm, writeFile } from "node:fs/promises";
import { inBench } from "./paths.js";
import { post } from "./wire.js";
import { wrk } from "./wrk.js";

/** Enough requests for V8 to optimise, within a time that the slow contenders can afford. */
const WARM_UP = { requests: 10_000, minSeconds: 1, maxSeconds: 3 };

let bodies = 0;

/**
 * `start(stage)` gives `{ url, process }`. `work` is one of wire.js, or a function from the server to one.
 * `figures` may add to each round's.
 */
export function underLoad(start, work, { connections = 32, figures } = {}) {
  return async (stage) => {
    const server = await start(stage);
    const { headers, body, verify } = typeof work === "function" ? await work(server) : work;
    const { messages } = await post(server.url, { headers, body });
    verify(messages);

    const bodyFile = inBench(`build/body-${process.pid}-${bodies++}.json`);
    await writeFile(bodyFile, body);
    stage.onClose(() => rm(bodyFile));
    let firstId = 100_000_000;
    let replyBytes;

    async function load(seconds, check) {
      const summary = await wrk({ url: server.url, headers, bodyFile, firstId, seconds, connections, check });
      firstId += summary.requests + connections;
      return summary;
    }

    return {
      process: server.process,
      reply: messages,

      warmUp: () =>
        warmUp(async (seconds) => {
          const { requests, bytes } = await load(seconds, true);
          replyBytes = bytes / requests;
          return requests;
        }),

      async sample(seconds) {
        const { requests, bytes, ...sample } = await timed(server.process, () => load(seconds, false));
        // Reading every reply would slow wrk, but an error in a 200 shows in its size.
        if (Math.abs(bytes / requests / replyBytes - 1) > 0.02) {
          throw new Error(`Replies had ${bytes / requests} bytes, but the checked ones had ${replyBytes}`);
        }
        return { ...sample, ...figures?.(sample) };
      },
    };
  };
}

/** `load(seconds)` gives the number of requests that it made. */
export async function warmUp(load) {
  const requests = await load(WARM_UP.minSeconds);
  const secondsNeeded = (WARM_UP.requests / requests) * WARM_UP.minSeconds;
  const more = Math.min(secondsNeeded, WARM_UP.maxSeconds) - WARM_UP.minSeconds;
  if (more > 0.1) await load(more);
}

/** Adds the figures that come from a process's CPU time to the `{ requests, elapsed }` of a load. */
export async function timed(measured, load) {
  const before = measured.cpuMicroseconds();
  const summary = await load();
  const cpu = measured.cpuMicroseconds() - before;
  const { requests, elapsed } = summary;
  return { ...summary, cpu: cpu / requests, rate: requests / elapsed, busy: (100 * cpu) / (elapsed * 1e6) };
}
