import { andThen } from "../protocol/and-then.js";
import { cancellationOf, deriveCall, ownCall } from "../protocol/call.js";
import { Cancellation } from "../protocol/cancellation.js";
import { messageOf } from "../protocol/errors.js";
import type { JsonObject } from "../protocol/json.js";
import type { Limits } from "../protocol/limits.js";
import { honouredFilter } from "../protocol/listen.js";
import type { Logger } from "../protocol/logger.js";
import { findMirrors, PARAM_PREFIX } from "../protocol/mirrors.js";
import { collectPages } from "../protocol/pages.js";
import { type Call, runCall } from "../protocol/service.js";
import type { Counters } from "../protocol/shared.js";
import type { Awaitable, Notification, Result, Tool } from "../protocol/types.js";
import { createToolCatalog, type ToolCatalog } from "../remote/catalog.js";
import type { Run } from "../state/admission.js";
import { EVERY_CHANGE } from "../state/shared-listens.js";
import { Access, loosely } from "./access.js";
import { isTimeout } from "./availability.js";
import type { ServerConfig } from "./config.js";
import { checkedMirrors, type Facts, factsOf } from "./header-facts.js";
import { filterOf, joinListens, type Part, taskIdsOf } from "./listens.js";
import { anyOf } from "./patterns.js";
import { createMeter, type Meter } from "./rate-limits.js";
import { type Router, withTaggedTask } from "./router.js";
import type { Upstream } from "./upstream.js";

/** A legacy call has no header to show that its tool has begun to mark an argument. */
const MAX_LIST_AGE_MS = 60_000;

export interface MemberSettings {
  readonly limits: Limits;
  readonly logger: Logger;
  readonly counters: Counters;
}

/** One configured server under its own names: every way to it leads through this policy. */
export class Member {
  readonly name: string;
  readonly access: Access;
  readonly router: Router;
  /** Its own destination, which gives its lists unless a route says otherwise. */
  readonly upstream: Upstream;
  readonly #settings: MemberSettings;
  readonly #meter: Meter;
  /** The `Mcp-Param-*` headers that its rules name, in lower case. Without any, it needs no tool list. */
  readonly #paramHeaders: string[];
  #listed: { catalog: ToolCatalog; since: number } | undefined;

  constructor(name: string, config: ServerConfig, router: Router, settings: MemberSettings) {
    const { limits, counters } = settings;
    const rateLimits = [config.rateLimit ?? []].flat();
    const conditions = [...(config.routes ?? []), ...rateLimits].flatMap(({ when = {} }) => Object.keys(when));
    const headers = [...conditions, ...rateLimits.map(({ per = "" }) => per)].map((header) => header.toLowerCase());
    this.name = name;
    this.access = new Access(config);
    this.router = router;
    this.upstream = router.targets[0].upstream;
    this.#settings = settings;
    this.#meter = createMeter(name, rateLimits, counters, limits.maxRateBuckets);
    this.#paramHeaders = [...new Set(headers)].filter((header) => header.startsWith(PARAM_PREFIX));
  }

  get #catalog(): ToolCatalog | undefined {
    if (this.#paramHeaders.length === 0) return undefined;
    if (!this.#listed || Date.now() - this.#listed.since > MAX_LIST_AGE_MS) {
      const catalog = createToolCatalog(
        { handle: (call) => this.#listAnywhere(call) },
        this.#settings.limits.maxListPages,
      );
      this.#listed = { catalog, since: Date.now() };
    }
    return this.#listed.catalog;
  }

  /** Checks and counts a call. */
  police(call: Call): Awaitable<Facts> {
    this.access.check(call);
    const catalog = call.method === "tools/call" ? this.#catalog : undefined;
    return andThen(catalog && checkedMirrors(catalog, call, this.#paramHeaders), (mirrors) => {
      const facts = factsOf(call, mirrors);
      return andThen(this.#meter(call, facts), () => facts);
    });
  }

  prepare(call: Call): Awaitable<Run> {
    return andThen(this.police(call), (facts) => {
      const { target, call: routed } = this.router.route(call, facts);
      const finish = (result: Result) => {
        if (call.method === "tools/list") this.#catalog?.observe(call, result);
        return this.access.screen(call, withTaggedTask(target.tag, result));
      };
      return andThen(target.upstream.admit(routed), () => () => target.upstream.handle(routed).then(finish));
    });
  }

  /** Serves a listen call, which it does not count: it may stand for many listeners. */
  async listen(call: Call): Promise<Result> {
    this.access.check(call);
    const { resourceSubscriptions = [], ...lists } = honouredFilter(call.params, EVERY_CHANGE);
    const uris = resourceSubscriptions.filter((uri) => this.access.shows("resources", uri, call));
    if (this.router.targets.length === 1) {
      const { resourceSubscriptions: _all, ...rest } = call.params.notifications as JsonObject;
      const params = { ...call.params, notifications: filterOf(rest, uris, []) };
      return runCall(this.upstream, deriveCall(call, { params }));
    }
    const tasks = taskIdsOf(call);
    const homes = tasks.map((taskId) => this.router.homeOf(taskId));
    const readers = uris.map((uri) => this.router.targetFor(factsOf({ method: "resources/read", params: { uri } })));
    const parts = this.router.targets.map((target, at): Part => {
      const ownUris = uris.filter((_uri, index) => readers[index] === target);
      const ownTasks = homes.filter((home) => home.target === target).map(({ taskId }) => taskId);
      return {
        listen: (part) => runCall(target.upstream, part),
        filter: filterOf(at === 0 ? lists : {}, ownUris, ownTasks),
        isOut: target.upstream.availability.isOut(call),
        translate: ({ method, params }) => [{ method, params: withTaggedTask(target.tag, params) }],
      };
    });
    return joinListens(call, filterOf(lists, uris, tasks), parts, this.#settings.limits.listWaitMs);
  }

  notify(message: Notification, sender: Pick<Call, "principal" | "caller"> = {}): void {
    // A lax server might run a request that comes without an id, and no policy has seen it.
    if (!message.method.startsWith("notifications/") || !this.access.admits(sender)) return;
    for (const { upstream } of this.router.targets) upstream.service.notify?.(message, sender);
  }

  /** Reports the rules that can never match. If the server is down, that has to wait for its return. */
  async reviewRules(): Promise<void> {
    if (!this.#catalog && this.access.toolRestrictions.length === 0) return;
    const { limits, logger } = this.#settings;
    const readTools = (own: Cancellation) => {
      const readPage = (params: JsonObject) => this.#listAnywhere(ownCall("tools/list", params, undefined, own));
      return collectPages<Tool>("tools/list", readPage, limits.maxListPages);
    };
    try {
      const tools = await this.upstream.availability.inTime(new Cancellation(), readTools);
      const declared = new Set(tools.flatMap(({ inputSchema }) => findMirrors(inputSchema)).map(({ key }) => key));
      for (const header of this.#paramHeaders.filter((name) => !declared.has(name))) {
        logger.warn({ server: this.name, header }, "A rule names a header that no tool declares, so no call has it");
      }
      for (const pattern of this.access.toolRestrictions) {
        const covers = anyOf(loosely(pattern));
        if (tools.some(({ name }) => covers(loosely(name)))) continue;
        logger.warn({ server: this.name, pattern }, "A rule that restricts tools matches none of the server's");
      }
    } catch (err) {
      logger.debug({ server: this.name, err }, "The rules could not be checked against the tools");
    }
  }

  /** The routes serve the same tools, so they need not be down or slow with the server's own destination. */
  async #listAnywhere(call: Call): Promise<Result> {
    const upstreams = this.router.targets.map(({ upstream }) => upstream);
    const isOut = ({ availability }: Upstream) => Number(availability.isOut(call));
    let failure: unknown;
    for (const [at, upstream] of upstreams.toSorted((a, b) => isOut(a) - isOut(b)).entries()) {
      const ask = (own: Cancellation) => runCall(upstream, deriveCall(call, {}, own));
      try {
        const isLast = at === upstreams.length - 1;
        return await (isLast ? runCall(upstream, call) : upstream.availability.inTime(cancellationOf(call), ask));
      } catch (error) {
        if (isTimeout(error) && !cancellationOf(call).aborted) upstream.availability.report(call, messageOf(error));
        failure ??= error;
        if (cancellationOf(call).aborted) break;
      }
    }
    throw failure;
  }
}
