// The limits on one message, at their defaults.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { megabytes } from "../support/checks.js";
import { toolCall } from "../support/http.js";
import { SHAPES } from "../support/shapes.js";
import { assertRefused, assertServed, isServed } from "./stage.js";

const MiB = 1024 * 1024;
/** Room for the envelope. */
const MARGIN = 1024;
const FRAMINGS = ["body", "event", "line"];
/** These hold few values for their size, so no limit may refuse them. */
const SPARSE = ["one string", "escapes", "one long number"];

/** A call with this JSON text among its arguments. */
export function callWith(text, tool = "echo") {
  const { headers, body } = toolCall(tool, { value: "shaped", data: "DATA" });
  return { headers, body: body.replace('"DATA"', () => text) };
}

/** Finds the largest message of a shape that is served, from just below the limit on bytes, shrinking by `step`. */
async function largestServed(host, shape, maxBytes, step, request) {
  for (let bytes = maxBytes - MARGIN; ; bytes = Math.floor(bytes * step)) {
    const reply = await host.send(request(bytes));
    if (isServed(reply)) {
      assertServed(reply);
      return {
        reply,
        bytes,
        detail: `${megabytes(bytes)} served, peak ${megabytes((await host.ask("usage")).peakBytes)}`,
      };
    }
    assert.ok(!SPARSE.includes(shape), `Refused: ${reply.text.slice(0, 300)}`);
    assertRefused(reply, "maxValues");
  }
}

const shapedRequest = (shape, step, start, tool) => async (stage) => {
  const host = await start(stage);
  return (await largestServed(host, shape, 16 * MiB, step, (bytes) => callWith(SHAPES[shape](bytes), tool))).detail;
};

const shapedReply = (shape, step, framing) => async (stage) => {
  const host = await stage.shapedBridge(framing);
  const { reply, bytes, detail } = await largestServed(host, shape, 64 * MiB, step, (bytes) =>
    toolCall("echo", { shape, bytes }),
  );
  const expected = SHAPES[shape](bytes);
  if (shape === "line separators")
    assert.ok(JSON.parse(reply.text).result.structuredContent.data === JSON.parse(expected));
  else assert.ok(reply.text.includes(expected), "The value changed on its way");
  return detail;
};

/** Offers a gibibyte in chunks, and stops at the first byte of the reply. */
async function endlessBody(stage) {
  const { hostname, host, port } = new URL((await stage.host()).url);
  const socket = connect(Number(port), hostname).setEncoding("utf8");
  const replied = once(socket, "data");
  let reply;
  replied.then(([text]) => (reply = text)).catch(() => {});
  socket.write(
    `POST /mcp HTTP/1.1\r\nhost: ${host}\r\ncontent-type: application/json\r\ntransfer-encoding: chunked\r\n\r\n`,
  );
  const chunk = `100000\r\n${" ".repeat(MiB)}\r\n`;
  let sent = 0;
  for (; !reply && sent < 1024; sent++) await Promise.race([replied, new Promise((done) => socket.write(chunk, done))]);
  await replied;
  socket.on("error", () => {}).destroy();
  assert.match(reply, /^HTTP\/1.1 413.*option maxBodyBytes/s);
  assert.ok(sent < 64, `${sent} MiB were taken`);
  return `refused after ${sent} MiB of 1,024`;
}

async function nesting(stage) {
  const host = await stage.host();
  // The envelope, its params and the arguments are three levels.
  const nested = (depth) => callWith("[".repeat(depth - 3) + "]".repeat(depth - 3));
  assertServed(await host.send(nested(128)));
  for (const depth of [129, 8_000_000]) assertRefused(await host.send(nested(depth)), "maxDepth", 400);
}

const oversizedReply = (framing, bytes) => async (stage) => {
  const host = await stage.shapedBridge(framing);
  const [large, small] = await Promise.all([{ bytes }, {}].map((args) => host.send(toolCall("echo", args))));
  assertRefused(large, "maxMessageBytes");
  assertServed(small);
};

export function sizeCases(short) {
  const step = short ? 0.1 : 0.8;
  const cases = { "maxBodyBytes, an endless body": endlessBody, maxDepth: nesting };
  for (const framing of short ? ["line"] : FRAMINGS) {
    cases[`maxMessageBytes, far above, in one ${framing}`] = oversizedReply(framing, (short ? 70 : 200) * MiB);
  }
  for (const shape of short ? ["one string", "nested arrays"] : Object.keys(SHAPES)) {
    cases[`request of ${shape}`] = shapedRequest(shape, step, (stage) => stage.host());
    if (short) continue;
    // A question has the arguments hashed, parked and sealed, at both ends of the bridge.
    cases[`request of ${shape}, bridged, that asks`] = shapedRequest(
      shape,
      step,
      (stage) => stage.childBridge("legacy"),
      "ask",
    );
  }
  for (const [index, shape] of (short ? ["tiny objects"] : Object.keys(SHAPES)).entries()) {
    // All three framings share one parser.
    for (const framing of shape === "one string" ? FRAMINGS : [FRAMINGS[index % FRAMINGS.length]]) {
      cases[`reply of ${shape}, in one ${framing}`] = shapedReply(shape, step, framing);
    }
  }
  return cases;
}
