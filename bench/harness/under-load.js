// The usual contender: a server on the measured core, with wrk sending it one kind of request.
import { rm, writeFile } from "node:fs/promises";
import { inBench } from "./paths.js";
import { post } from "./wire.js";
import { wrk } from "./wrk.js";

/** V8 goes on optimising a server for some 10,000 requests, and it takes up to four times the CPU until then. */
const WARM_UP_REQUESTS = 20_000;
/** Large bodies spend their time in native code, and need far fewer. */
const WARM_UP_BYTES = 300e6;

let bodies = 0;

/**
 * `start(stage)` gives `{ url, process, warmUpRequests?, isNode? }`. `work` is one of wire.js, or a function from the server to one.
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

    async function checkedLoad(seconds) {
      const summary = await load(seconds, true);
      replyBytes = summary.bytes / summary.requests;
      return summary;
    }

    return {
      process: server.process,
      reply: messages,

      async warmUp(maxSeconds) {
        if (server.isNode !== false) await server.process.ask("age");
        await warmUp(checkedLoad, maxSeconds, server.warmUpRequests ?? WARM_UP_BYTES / body.length);
      },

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

/** Repeats `load(seconds)` until it has made enough requests, or the time is up. */
export async function warmUp(load, maxSeconds, enough = WARM_UP_REQUESTS) {
  const deadline = Date.now() + maxSeconds * 1000;
  let missing = Math.min(enough, WARM_UP_REQUESTS);
  do missing -= (await load(1)).requests;
  while (missing > 0 && Date.now() < deadline);
}

/** Adds the figures that come from a process's CPU time to the `{ requests, elapsed }` of a load. */
export async function timed(measured, load) {
  const before = measured.cpuMicroseconds();
  const summary = await load();
  const cpu = measured.cpuMicroseconds() - before;
  const { requests, elapsed } = summary;
  return { ...summary, cpu: cpu / requests, rate: requests / elapsed, busy: (100 * cpu) / (elapsed * 1e6) };
}
