// The limits of `serve` and `connect`. Each flag has the name of the library's option, so it is passed on as it is.
import { group, whole } from "./flag.js";

const HEADING = "Limits, with their defaults";

const BRIDGE_LIMITS = [
  whole("--max-message-bytes <n>", "one message from the server (64 MiB)"),
  whole("--max-depth <n>", "the nesting of JSON (128)"),
  whole("--max-values <n>", "values and keys in one message (3000000)"),
  whole("--max-queued-bytes <n>", "what is queued for a slow reader (1 MiB)"),
  whole("--max-input-rounds <n>", "rounds of questions in one call (16)"),
  whole("--max-parked-calls <n>", "calls that wait for an answer (1000)"),
  whole("--state-ttl-ms <n>", "how long each may wait (15 min)"),
  whole("--max-subscriptions <n>", "resources that one listener watches (10000)"),
  whole("--max-upstream-streams <n>", "listen streams to one server at a URL (10000)"),
  whole("--max-batch-size <n>", "messages in one batch of revision 2025-03-26 (1000)"),
  whole("--max-profile-bytes <n>", "what a legacy caller says of itself (64 KiB)"),
  whole("--max-list-pages <n>", "pages of one list (10000)"),
  whole("--max-retries <n>", "how often a call is sent again when that is safe (2)"),
  whole("--max-retry-after-ms <n>", "the longest Retry-After that is waited for (5 s)"),
  whole("--start-timeout-ms <n>", "how long the server may take to start (2 min)"),
];

export const CONNECT_LIMITS = group(HEADING, [
  ...BRIDGE_LIMITS,
  whole("--drain-ms <n>", "how long running calls get when we stop (2 s)"),
]);

export const SERVE_LIMITS = group(HEADING, [
  whole("--max-body-bytes <n>", "one request from a caller (16 MiB)"),
  ...BRIDGE_LIMITS,
  whole("--drain-ms <n>", "how long running calls get when we stop (25 s)"),
  whole("--max-listeners <n>", "open listen streams (50000)"),
  whole("--max-sessions <n>", "legacy sessions (100000)"),
  whole("--session-idle-ms <n>", "how long an unused session stays (30 min)"),
  whole("--max-replay-bytes <n>", "what is kept of a legacy stream, to resume it (1 MiB)"),
  whole("--replay-ttl-ms <n>", "how long a finished one can be resumed (5 min)"),
  whole("--max-children <n>", "children or upstream sessions (16)"),
  whole("--child-idle-ms <n>", "how long an unused one stays (10 min)"),
  whole("--list-wait-ms <n>", "how long a merged list waits for one server (5 s)"),
  whole("--max-rate-buckets <n>", "buckets of one rate limit (100000)"),
  whole("--idle-socket-ms <n>", "how long an idle socket stays (75 s)"),
  whole("--stream-after-ms <n>", "silence after which a reply becomes a stream (10 s)"),
  whole("--keep-alive-ms <n>", "the time between comments on a quiet stream (15 s)"),
]);
