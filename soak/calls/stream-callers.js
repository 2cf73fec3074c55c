// Callers whose answers all share one stream: HTTP+SSE, and a host on the gateway's stdin and stdout.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { exchange, hello, messageText, PLAIN_HEADERS } from "../support/http.js";
import { paramsOf } from "./plan.js";
import { misbehave } from "./post-callers.js";

/** `wire.write(text, plan)` says whether the text went out whole. */
function conversation(witness, wire) {
  const pending = new Map();
  /** A response may cross its cancellation, once. */
  const cancelled = new Set();
  let nextId = 0;
  const tell = (fields, plan = {}) => wire.write(messageText(fields), plan);

  function receive(text) {
    const message = JSON.parse(text);
    if (message.method === "elicitation/create") {
      const asker = [...pending.values()].find(({ plan }) => plan.value === message.params.message);
      if (!asker) witness.report("wrong", undefined, message);
      void tell({ id: message.id, result: witness.answer(undefined, message) });
    } else if (message.method === "notifications/progress") {
      const { progressToken } = message.params;
      if (pending.has(progressToken)) witness.progress(pending.get(progressToken).plan, message);
      else if (!cancelled.has(progressToken)) witness.report("wrong", undefined, message);
    } else if (!message.method) {
      pending.get(message.id)?.resolve(message);
      if (!pending.delete(message.id) && !cancelled.delete(message.id)) witness.report("duplicate", undefined, message);
    }
  }

  async function request(method, paramsFor, plan = {}) {
    const id = nextId++;
    const response = new Promise((resolve) => pending.set(id, { plan, resolve }));
    const leaves = plan.mischief === "leave";
    if (plan.mischief === "stall") wire.stall(plan.delayMs);
    if (!(await tell({ id, method, params: paramsFor(id) }, leaves ? {} : plan))) return void pending.delete(id);
    if (!leaves) return response;
    await sleep(plan.delayMs);
    if (!pending.delete(id)) return response;
    cancelled.add(id);
    await tell({ method: "notifications/cancelled", params: { requestId: id } });
  }

  return {
    receive,
    call: (plan) => request("tools/call", (id) => paramsOf(plan, id), plan),
    async greet(version) {
      await request("initialize", () => hello(version));
      await tell({ method: "notifications/initialized" });
    },
  };
}

const staller = (stream) => (delayMs) => {
  stream.pause();
  setTimeout(() => stream.resume(), delayMs);
};

export async function sseCaller({ pool, witness }) {
  let controller;
  let path;
  const wire = {
    write: (body, plan) => misbehave(pool, { path, headers: PLAIN_HEADERS, body }, plan),
    stall: (delayMs) => staller(controller)(delayMs),
  };
  const { receive, call, greet } = conversation(witness, wire);
  await new Promise((opened, reject) => {
    function onText(text, event) {
      if (event !== "endpoint") return receive(text);
      const { pathname, search } = new URL(text, "http://127.0.0.1/sse");
      path = pathname + search;
      opened();
    }
    const request = { method: "GET", path: "/sse", headers: { accept: "text/event-stream" } };
    exchange(pool, request, { onText, onHead: (own) => (controller = own) }).catch(reject);
  });
  await greet("2024-11-05");
  return { call, close: () => controller.abort(new Error("The caller left")) };
}

export async function stdioCaller({ witness }, { stdin, stdout }) {
  const wire = {
    write(text) {
      stdin.write(`${text}\n`);
      return true;
    },
    stall: staller(stdout),
  };
  const { receive, call, greet } = conversation(witness, wire);
  createInterface({ input: stdout }).on("line", receive);
  await greet("2025-06-18");
  return { call, close() {} };
}
