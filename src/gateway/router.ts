// Which of a server's destinations takes a call.
import { deriveCall } from "../protocol/call.js";
import { hasName } from "../protocol/header-values.js";
import type { JsonObject } from "../protocol/json.js";
import type { Call } from "../protocol/service.js";
import type { Condition } from "./config.js";
import { compileCondition, type Facts } from "./header-facts.js";
import { qualify, unqualify } from "./names.js";
import type { Upstream } from "./upstream.js";

interface Target {
  readonly upstream: Upstream;
  /** Marks the tasks that began on a route: later calls about them have no argument to be routed by. */
  readonly tag?: string;
}

interface Route {
  readonly when: Condition;
  readonly url: string | undefined;
  readonly upstream: Upstream;
}

/** The destination that a reload replaced while it had put this question. */
type AskerOf = (retry: Call) => Upstream | undefined;

export class Router {
  /** The server's own destination comes first. */
  readonly targets: readonly [Target, ...Target[]];
  readonly #routes: (Target & { matches(facts: Facts): boolean })[];
  readonly #askerOf: AskerOf;

  constructor(upstream: Upstream, routes: readonly Route[], askerOf: AskerOf) {
    this.#askerOf = askerOf;
    this.#routes = routes.map(({ when, url, upstream }) => ({
      upstream,
      tag: tagFor(JSON.stringify([url, when])),
      matches: compileCondition(when),
    }));
    this.targets = [{ upstream }, ...this.#routes];
  }

  targetFor(facts: Facts): Target {
    return this.#routes.find(({ matches }) => matches(facts)) ?? this.targets[0];
  }

  /** Where a task began, and its id there. */
  homeOf(taskId: string): { target: Target; taskId: string } {
    const owned = unqualify(taskId);
    const target = owned && this.#routes.find(({ tag }) => tag === owned.server);
    return target ? { target, taskId: owned.name } : { target: this.targets[0], taskId };
  }

  /** The destination, and the call as it is sent there. */
  route(call: Call, facts: Facts): { target: Target; call: Call } {
    const asker = call.params.requestState !== undefined && this.#askerOf(call);
    if (asker) return { target: { upstream: asker }, call };
    if (this.#routes.length === 0) return { target: this.targets[0], call };
    if (!isAboutTask(call)) return { target: this.targetFor(facts), call };
    const { target, taskId } = this.homeOf(call.params.taskId as string);
    return { target, call: deriveCall(call, { params: { ...call.params, taskId } }) };
  }
}

export function isAboutTask({ method, params }: Call): boolean {
  return method.startsWith("tasks/") && hasName(method) && typeof params.taskId === "string";
}

export function withTaggedTask<T extends JsonObject | undefined>(tag: string | undefined, holder: T): T {
  return tag && typeof holder?.taskId === "string" ? { ...holder, taskId: qualify(tag, holder.taskId) } : holder;
}

/** FNV-1a of what the route says, so that a tag holds on every replica and when routes are reordered. */
function tagFor(route: string): string {
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(route)) hash = Math.imul(hash ^ byte, 0x01000193);
  return `r${(hash >>> 0).toString(36)}`;
}
