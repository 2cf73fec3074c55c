// One check for each feature. Each takes a connected caller (see callers.js) and throws unless the feature works.
// They hold behind a load balancer too: what one replica remembers is asked for until that replica answers.
import assert from "node:assert/strict";
import { randomInt, randomUUID } from "node:crypto";
import { NOTE, ROOT } from "./contract.js";
import { until } from "./until.js";

const newTag = () => `t${randomUUID().slice(0, 8)}`;

/**
 * In the order to run them. A stdio or HTTP+SSE server's log message names no call, so a bridge drops it while another
 * caller's call runs, or was cancelled in the last 2 s. On one server, check every caller's log before any cancels.
 */
export const FEATURES = {
  async call(caller) {
    const tag = `${newTag()} naïve € 🌊\nsecond line`;
    assert.equal(await caller.call("echo", { tag }), tag);
  },

  async "mirrored header"(caller) {
    assert.ok((await caller.listTools()).includes("locate"));
    for (const region of ["eu-west", "São Paulo"]) assert.equal(await caller.call("locate", { region }), region);
  },

  async progress(caller) {
    const total = randomInt(3, 1_000_000);
    const steps = [];
    const onProgress = (step) => steps.push([step.progress, step.total]);
    assert.equal(await caller.call("count", { total }, { onProgress }), "counted");
    await until("three progress reports", () => steps.length >= 3);
    assert.deepEqual(
      steps,
      [1, 2, 3].map((step) => [step, total]),
    );
  },

  async log(caller) {
    const tag = newTag();
    await caller.wantLogs();
    assert.equal(await caller.call("speak", { tag }), "spoken");
    await until("the log message", () => caller.seen.logs.length > 0);
    assert.deepEqual(caller.seen.logs.splice(0), [{ level: "info", data: tag }]);
  },

  async "two questions"(caller) {
    const tag = newTag();
    assert.equal(await caller.call("interview", { tag }), `re ${tag}; re and re ${tag}`);
    assert.deepEqual(caller.seen.questions.splice(0), [tag, `and re ${tag}`]);
  },

  async sampling(caller) {
    const tag = newTag();
    assert.equal(await caller.call("sample", { tag }), `re ${tag}`);
    assert.deepEqual(caller.seen.prompts.splice(0), [tag]);
  },

  async roots(caller) {
    assert.equal(await caller.call("roots", { tag: newTag() }), ROOT);
  },

  async "resource update"(caller) {
    await caller.watchResource(NOTE);
    caller.seen.updates.length = 0;
    assert.equal(await caller.call("touch", { tag: newTag() }), "touched");
    await until("the resource update", () => caller.seen.updates.includes(NOTE));
  },

  async "list change"(caller) {
    const tag = newTag();
    await caller.watchTools();
    await caller.listTools();
    const before = caller.seen.toolChanges;
    assert.equal(await caller.call("grow", { tag }), "grown");
    await until("the list change", () => caller.seen.toolChanges > before);
    await until("the new tool in the list", async () => (await caller.listTools()).includes(tag));
  },

  async cancel(caller) {
    const tag = newTag();
    const controller = new AbortController();
    const call = caller.call("hang", { tag }, { signal: controller.signal, onProgress: () => controller.abort() });
    await assert.rejects(call, (error) => controller.signal.aborted || assert.fail(error));
    await until("the tool to be cancelled", async () => (await caller.call("was_cancelled", { tag })) === "true");
  },
};
