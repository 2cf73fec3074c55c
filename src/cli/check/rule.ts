import type { JsonObject, ServerCapabilities, Tool } from "../../client.js";
import { errorOf, type Probe, resultOf, type Seen, type Send } from "./probe.js";

/** What was found out about the server before the rules run. */
export interface Subject {
  readonly url: string;
  readonly send: Send;
  readonly generations: Generations;
  readonly capabilities: ServerCapabilities;
  /** The tools that a client must drop, each with its reason. */
  readonly invalidTools: readonly string[];
  /** The one tool that may be run. */
  readonly named?: { tool: Tool; args: JsonObject };
  readonly isFromRegistry: boolean;
}

export interface Generations {
  readonly modern: boolean;
  /** The revision that `initialize` agreed on. */
  readonly legacy?: string;
  /** The URL of an HTTP+SSE stream. */
  readonly sse?: string;
  /** The reply to `server/discover`. */
  readonly discovery: Seen;
}

/** A breach, or why the rule could not be tried. Nothing means that it holds. */
export type Outcome = { seen: Seen; problem?: string } | { skipped: string } | undefined;

export interface Rule {
  readonly id: string;
  readonly level: "MUST" | "SHOULD";
  readonly rule: string;
  readonly fix: string;
  run(subject: Subject): Promise<Outcome> | Outcome;
}

/** The first of these requests that is not refused with this status and code. */
export async function expectRefusals(send: Send, status: number, code: number, probes: Probe[]): Promise<Outcome> {
  for (const probe of probes) {
    const seen = await send(probe);
    if (seen.status !== status || errorOf(seen)?.code !== code) return { seen };
  }
  return undefined;
}

export function describeReply(seen: Seen): string {
  if (seen.status === 0) return `no reply (${seen.fault})`;
  if (seen.headers.location) return `HTTP ${seen.status}, a redirect to ${seen.headers.location}`;
  if (seen.firstEvent === "endpoint") return `HTTP ${seen.status} with an HTTP+SSE stream`;
  const error = errorOf(seen);
  const said = error ? `error ${error.code}: ${String(error.message).slice(0, 160)}` : resultOf(seen) && "a result";
  const body = said ?? (seen.bytes > 0 ? "a body that is no JSON-RPC response" : "no body");
  return `HTTP ${seen.status} with ${body}${seen.fault ? `, then ${seen.fault}` : ""}`;
}
