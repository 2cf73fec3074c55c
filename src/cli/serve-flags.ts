// The flags of `serve`, and the limits of `serve` and `connect`. Help loads this file too.
import { Option } from "commander";
import { flagGroup, repeatable, wholeNumber } from "./flags.js";

export interface ServeFlags {
  port: number;
  host: string;
  path: string;
  tlsCert?: string;
  tlsKey?: string;
  publicUrl?: string;
  allowHost?: string[];
  allowOrigin?: string[];
  /** False after `--no-auth`. */
  auth: boolean;
  legacy: boolean;
  replies?: "auto" | "json";
  isolate?: "shared" | "principal" | "session";
  callerRoots?: boolean;
  redis?: string;
  redisPrefix?: string;
}

export const addServeFlags = flagGroup("Options", () => [
  wholeNumber("-p, --port <n>", "the port; 0 picks a free one", { max: 65535 }).default(3000),
  new Option("--host <address>", "the address to bind").default("127.0.0.1"),
  new Option("--path <path>", "where MCP is served").default("/mcp"),
  new Option("--tls-cert <file>", "serve HTTPS with this certificate"),
  new Option("--tls-key <file>", "its private key"),
  new Option("--public-url <url>", "this server's URL as callers know it, behind a proxy"),
  repeatable("--allow-host <name>", "accept this Host header"),
  repeatable("--allow-origin <origin>", "let pages of this origin call"),
  new Option("--no-auth", "serve beyond this machine without authentication"),
  new Option("--no-legacy", "serve revision 2026-07-28 alone"),
  new Option("--replies <form>", '"json" never streams a reply, for proxies that buffer').choices(["auto", "json"]),
  new Option("--isolate <by>", "who shares a child or an upstream session (default: principal)").choices([
    "shared",
    "principal",
    "session",
  ]),
  new Option("--caller-roots", "offer a legacy server the roots of its callers").conflicts("root"),
  new Option("--redis <url>", "share sessions and changes with other replicas; needs MILLRACE_SECRET").env(
    "MILLRACE_REDIS",
  ),
  new Option("--redis-prefix <text>", "starts its keys, so that deployments can share a Redis (default: millrace)"),
]);

const CONNECT_LIMITS = {
  maxMessageBytes: "one message from the server (64 MiB)",
  maxDepth: "the nesting of JSON (128)",
  maxValues: "values and keys in one message (3000000)",
  maxQueuedBytes: "what is queued for a slow reader (1 MiB)",
  maxInputRounds: "rounds of questions in one call (16)",
  maxParkedCalls: "calls that wait for an answer (1000)",
  stateTtlMs: "how long each may wait (15 min)",
  maxSubscriptions: "resources that one listener watches (10000)",
  maxBatchSize: "messages in one batch of revision 2025-03-26 (1000)",
  maxProfileBytes: "what a legacy caller says of itself (64 KiB)",
  maxListPages: "pages of one list (10000)",
  maxRetries: "how often a call is sent again when that is safe (2)",
  maxRetryAfterMs: "the longest Retry-After that is waited for (5 s)",
  startTimeoutMs: "how long the server may take to start (2 min)",
  drainMs: "how long running calls get when we stop (2 s)",
};

const SERVE_LIMITS = {
  maxBodyBytes: "one request from a caller (16 MiB)",
  ...CONNECT_LIMITS,
  drainMs: "how long running calls get when we stop (25 s)",
  maxListeners: "open listen streams (50000)",
  maxSessions: "legacy sessions (100000)",
  sessionIdleMs: "how long an unused session stays (30 min)",
  maxReplayBytes: "what is kept of a legacy stream, to resume it (1 MiB)",
  replayTtlMs: "how long a finished one can be resumed (5 min)",
  maxChildren: "children or upstream sessions (16)",
  childIdleMs: "how long an unused one stays (10 min)",
  listWaitMs: "how long a merged list waits for one server (5 s)",
  maxRateBuckets: "buckets of one rate limit (100000)",
  idleSocketMs: "how long an idle socket stays (75 s)",
  streamAfterMs: "silence after which a reply becomes a stream (10 s)",
  keepAliveMs: "the time between comments on a quiet stream (15 s)",
};

export type LimitFlags = Partial<Record<keyof typeof SERVE_LIMITS, number>>;

/** A limit's flag is its option's name: maxBodyBytes is --max-body-bytes. */
export function flagFor(option: string): string {
  return `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

function limitFlags(limits: Record<string, string>) {
  return flagGroup("Limits, with their defaults", () =>
    Object.entries(limits).map(([option, help]) => wholeNumber(`${flagFor(option)} <n>`, help)),
  );
}

export const addConnectLimitFlags = limitFlags(CONNECT_LIMITS);
export const addServeLimitFlags = limitFlags(SERVE_LIMITS);

export function limitsFrom(flags: LimitFlags): LimitFlags {
  return Object.fromEntries(Object.entries(flags).filter(([name]) => Object.hasOwn(SERVE_LIMITS, name)));
}
