// What a modern server answers to each kind of message.
import { isObject } from "../input.js";
import { endSession, streamProbe } from "./generations.js";
import { errorOf, isStream, MODERN, modernProbe, postProbe, resultOf, type Seen } from "./probe.js";
import { expectRefusals, type Outcome, type Rule, type Subject } from "./rule.js";

const listens = new WeakMap<Subject, Promise<Seen>>();

/** A rule about the one listen stream that we open. */
function onListenStream(judge: (seen: Seen) => Outcome): Rule["run"] {
  return async (subject) => {
    const notifications = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };
    const probe = { ...modernProbe("subscriptions/listen", { notifications }), firstEventOnly: true };
    if (!listens.has(subject)) listens.set(subject, subject.send(probe));
    const seen = (await listens.get(subject)) as Seen;
    const { tools, prompts, resources } = subject.capabilities;
    const announces = tools?.listChanged || prompts?.listChanged || resources?.listChanged || resources?.subscribe;
    return errorOf(seen) && !announces ? { skipped: "the server announces no changes" } : judge(seen);
  };
}

const isHeldBack = (seen: Seen) => seen.timedOut && !seen.firstEvent;

export const REPLY_RULES: Rule[] = [
  {
    id: "discover",
    level: "MUST",
    rule: "server/discover gives the supported versions and the capabilities",
    fix: "Implement server/discover",
    run: ({ generations: { discovery } }) =>
      isObject(resultOf(discovery)?.capabilities) ? undefined : { seen: discovery },
  },
  {
    id: "request-meta",
    level: "MUST",
    rule: "A request without the client's capabilities in _meta is refused",
    fix: "Answer 400 with error -32602",
    run: ({ send }) =>
      expectRefusals(send, 400, -32602, [
        modernProbe("server/discover", { _meta: { "io.modelcontextprotocol/protocolVersion": MODERN } }),
      ]),
  },
  {
    id: "unknown-method",
    level: "MUST",
    rule: "An unknown method is refused",
    fix: "Answer 404 with error -32601",
    run: ({ send }) => expectRefusals(send, 404, -32601, [modernProbe("millrace-check/no-such-method")]),
  },
  {
    id: "unknown-version",
    level: "MUST",
    rule: "An unknown version is refused, with a list of the supported ones",
    fix: "Answer 400 with error -32022 and data.supported",
    async run({ send }) {
      const seen = await send(modernProbe("server/discover", {}, {}, "2099-01-01"));
      const { code, data } = errorOf(seen) ?? {};
      if (seen.status !== 400 || code !== -32022) return { seen };
      return isObject(data) && Array.isArray(data.supported)
        ? undefined
        : { seen, problem: "the error has no data.supported" };
    },
  },
  {
    id: "notification",
    level: "MUST",
    rule: "A notification gets 202 with no body, or an error status",
    fix: "Answer 202 with no body",
    async run({ send }) {
      const method = "notifications/millrace-check";
      const seen = await send(
        postProbe({ jsonrpc: "2.0", method }, { "mcp-protocol-version": MODERN, "mcp-method": method }),
      );
      return (seen.status === 202 && seen.bytes === 0) || seen.status >= 400 ? undefined : { seen };
    },
  },
  {
    id: "get-delete",
    level: "SHOULD",
    rule: "GET and DELETE get 405, or at least a refusal where legacy sessions are served too",
    fix: "Answer 405 to both",
    async run({ send, generations: { legacy } }) {
      for (const probe of [streamProbe(), { method: "DELETE" as const, headers: {} }]) {
        const seen = await send({ ...probe, headers: { ...probe.headers, "mcp-protocol-version": MODERN } });
        if (legacy ? seen.status < 400 || seen.status >= 500 : seen.status !== 405) return { seen };
      }
      return undefined;
    },
  },
  {
    id: "session-id",
    level: "SHOULD",
    rule: "A modern request's session and event ids are ignored, and it is given none",
    fix: "Neither read nor set Mcp-Session-Id on a modern request",
    async run({ send }) {
      const seen = await send(
        modernProbe("server/discover", {}, { "mcp-session-id": "millrace-check", "last-event-id": "1" }),
      );
      await endSession(send, seen);
      if (seen.headers["mcp-session-id"]) return { seen, problem: "the reply has an Mcp-Session-Id header" };
      return resultOf(seen) ? undefined : { seen };
    },
  },
  {
    id: "cache-hints",
    level: "MUST",
    rule: "Discovery and lists carry ttlMs and cacheScope",
    fix: 'Add ttlMs (0 or more) and cacheScope ("public" or "private") to the result',
    async run({ send, capabilities: { tools, prompts, resources } }) {
      const methods = [
        "server/discover",
        tools && "tools/list",
        prompts && "prompts/list",
        resources && "resources/list",
        resources && "resources/templates/list",
      ];
      for (const method of methods.filter((name) => name !== undefined)) {
        const seen = await send(modernProbe(method));
        const { ttlMs, cacheScope } = resultOf(seen) ?? { ttlMs: 0, cacheScope: "private" };
        if (Number.isInteger(ttlMs) && Number(ttlMs) >= 0 && (cacheScope === "public" || cacheScope === "private"))
          continue;
        return {
          seen,
          problem: `${method} has ttlMs ${JSON.stringify(ttlMs)} and cacheScope ${JSON.stringify(cacheScope)}`,
        };
      }
      return undefined;
    },
  },
  {
    id: "listen-ack",
    level: "MUST",
    rule: "A listen stream begins with its acknowledgement, tagged with the request's id",
    fix: "Send notifications/subscriptions/acknowledged first, with io.modelcontextprotocol/subscriptionId in its _meta",
    run: onListenStream((seen) => {
      if (isHeldBack(seen)) return { skipped: "no event arrived" };
      const { method, params } = seen.messages[0] ?? {};
      if (method === undefined) return { seen };
      if (method !== "notifications/subscriptions/acknowledged")
        return { seen, problem: `the first message is ${method}` };
      const id = isObject(params) && isObject(params._meta) && params._meta["io.modelcontextprotocol/subscriptionId"];
      return id === 1 ? undefined : { seen, problem: "the acknowledgement does not carry the request's id" };
    }),
  },
  {
    id: "buffering",
    level: "MUST",
    rule: "A stream's events arrive while it is open",
    fix: "Turn off response buffering and compression in the proxy (nginx: proxy_buffering off), and acknowledge at once",
    run: onListenStream((seen) =>
      isHeldBack(seen) ? { seen, problem: `no event of a listen stream arrived: ${seen.fault}` } : undefined,
    ),
  },
  {
    id: "buffering-header",
    level: "SHOULD",
    rule: "A stream has the header X-Accel-Buffering: no",
    fix: "Set it on every event stream",
    run: onListenStream((seen) => {
      if (!isStream(seen)) return { skipped: "no stream began" };
      if (seen.headers["x-accel-buffering"] === "no") return undefined;
      if (/nginx|openresty/i.test(String(seen.headers.server))) return { skipped: "nginx takes this header off" };
      return { seen, problem: "the stream has no such header" };
    }),
  },
];
