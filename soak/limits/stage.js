import assert from "node:assert/strict";
import { connectTo, send, toolCall } from "../support/http.js";
import { commandFor, startProgram } from "../support/program.js";

const brief = ({ status, text }) => `${status} ${text.slice(0, 300)}`;

/** Replies may be too large to parse here, so only their start is read. */
export const isServed = ({ status, text }) => status === 200 && /^\[?\{"jsonrpc":"2.0","id":\d+,"result"/.test(text);

export function assertServed(reply) {
  assert.ok(isServed(reply) && !reply.text.includes('"isError":true'), `Not served: ${brief(reply)}`);
}

export function assertRefused(reply, option, status) {
  assert.ok(reply.text.includes(`option ${option}`), `Not refused for ${option}: ${brief(reply)}`);
  if (status) assert.equal(reply.status, status);
  if (status === 503) assert.ok(reply.headers["retry-after"], "A 503 has no Retry-After");
}

export const times = (length, make) => Promise.all(Array.from({ length }, (_, index) => make(index)));

/** The programs of one case. */
export function createStage() {
  const hosts = [];
  const survivors = () => hosts.filter(({ isSpent }) => !isSpent);

  async function host(settings = {}) {
    const program = await startProgram("host", settings);
    const pool = connectTo(program.url);
    hosts.push(Object.assign(program, { pool, send: (request) => send(pool, request) }));
    return program;
  }

  return {
    host,

    /** A bridge to the soak's tools in a child. */
    childBridge: (protocol, options) =>
      host({ upstream: { ...commandFor("host", { transports: ["stdio"] }), protocol }, options }),

    /** A bridge to a server that sends shapes as a "body", an "event" or a "line". */
    async shapedBridge(framing) {
      if (framing === "line") return host({ upstream: commandFor("shaped-server", { framing }) });
      return host({ upstream: { url: (await startProgram("shaped-server", { framing })).url } });
    },

    checkAlive: () => Promise.all(survivors().map((program) => program.ask("usage"))),

    async checkServing() {
      for (const program of survivors()) {
        await program.pool.destroy();
        assertServed(await send(connectTo(program.url), toolCall("echo", { value: "alive" })));
      }
    },
  };
}
