// What surrounds every command: signals, the report of its error, and the end of the process.
import type { Command } from "commander";
import { ErrorCode, McpError } from "../client.js";
import { Exit, type Failure, failure, isFailure, messageOf, usageError } from "./failure.js";
import type { CommandModule, Invocation } from "./invocation.js";
import { hideHeader, hideSecrets } from "./secrets.js";
import { flagFor } from "./serve-flags.js";
import { note, printJson, safeText, stderrStyle } from "./terminal.js";

const TOKEN = '--header "Authorization: Bearer ..."';
const TRACE = "Add --trace to see each exchange.";

/** The exit code and the next step for each fault that is not the server's refusal of a request. */
const FAULTS: Record<number, [exitCode: number, hint?: string]> = {
  [ErrorCode.Unavailable]: [Exit.Unreachable, `Check the target, and that the server can run. ${TRACE}`],
  [ErrorCode.BadReply]: [Exit.Unreachable, `Check that this is an MCP endpoint; most URLs end in /mcp. ${TRACE}`],
  [ErrorCode.OutcomeUnknown]: [Exit.Unreachable, "See whether the call took effect before you repeat it."],
  [ErrorCode.LimitExceeded]: [Exit.Unreachable],
  [ErrorCode.Unauthorized]: [Exit.Unauthorized, `Sign in with "millrace login <url>", or send a token with ${TOKEN}.`],
  [ErrorCode.Forbidden]: [Exit.Unauthorized, `Check that your credentials allow this. ${TRACE}`],
  [ErrorCode.RateLimited]: [Exit.Refused, "Wait a while, then try again."],
  [ErrorCode.Timeout]: [Exit.Timeout],
  [ErrorCode.MethodNotFound]: [Exit.Refused, 'Run "millrace info" to see what the server offers.'],
  [ErrorCode.MissingClientCapability]: [Exit.Unanswered, "If the server needs roots, add --root <folder>."],
};

/** For servers that give these refusals a JSON-RPC code of their own choice. */
const CODE_BY_STATUS: Record<number, number> = {
  401: ErrorCode.Unauthorized,
  403: ErrorCode.Forbidden,
  404: ErrorCode.BadReply,
};

/** Faults that share a code with others, but have a next step of their own. */
const HINTS: [cause: RegExp, hint: string | undefined][] = [
  [/certificate/i, "If it is from a private authority, trust that with --ca <file>."],
  [/wrong version number/, "That port does not speak TLS. Try http:// in place of https://."],
  [/offers no sign-in/, `Add ${TOKEN}, or the header that it documents.`],
  [/outputSchema/, "The tool has run. With --json, the error's data is its result."],
  [/millrace login|redirects \(HTTP/, undefined],
];

let knownFlags: readonly (string | undefined)[] = [];

export async function runCommand(
  load: () => Promise<CommandModule>,
  given: Omit<Invocation<object>, "signal">,
  { options }: Command,
) {
  knownFlags = options.map(({ long }) => long);
  const { json, verbose } = given.flags as { json?: boolean; verbose?: boolean };
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => (stop.signal.aborted ? process.exit(Exit.Interrupted) : stop.abort(name)));
  }
  // Arguments may still be awaited on stdin.
  stop.signal.addEventListener("abort", () => process.stdin.destroy());
  // A reader that has left, such as `head`, is no error. But `listen` has nobody left to print for.
  process.stdout.on("error", () => given.name === "listen" && stop.abort());
  process.stderr.on("error", () => {});

  try {
    process.exitCode = await (await load()).run({ ...given, signal: stop.signal });
  } catch (error) {
    const { message, hint, exitCode } = stop.signal.aborted ? failure(Exit.Interrupted, "Cancelled") : explain(error);
    const { code, data } = error instanceof McpError ? error : { code: undefined, data: undefined };
    note(`${stderrStyle("red", "error:")} ${safeText(hideSecrets(message))}`);
    if (hint) note(safeText(hideSecrets(hint)));
    if (verbose && error instanceof Error) note(stderrStyle("dim", safeText(hideSecrets(error.stack ?? ""))));
    const hidden = (name: string, member: unknown) => (typeof member === "string" ? hideHeader(name, member) : member);
    if (json) printJson(JSON.parse(JSON.stringify({ error: { message, exitCode, code, data } }, hidden)));
    process.exitCode = exitCode;
  }
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
  process.exit();
}

export function explain(error: unknown): Failure {
  if (isFailure(error)) return error;
  // The library throws these for a bad option, and Node the others for a file that it cannot open.
  if (error instanceof TypeError || (error instanceof Error && "path" in error)) return usageError(withFlags(error));
  if (!(error instanceof McpError)) return failure(Exit.Failed, messageOf(error), "Add --verbose to see more.");
  const [exitCode, hint] = FAULTS[error.code] ??
    FAULTS[CODE_BY_STATUS[error.status ?? 0] ?? 0] ?? [Exit.Refused, TRACE];
  if (exitCode === Exit.Refused) return failure(exitCode, `The server refused: ${error.message} (${error.code})`, hint);
  const [, next] = HINTS.find(([cause]) => cause.test(error.message)) ?? [undefined, hint];
  return failure(exitCode, error.fromPeer ? error.message : withFlags(error), next);
}

/** The library's errors name its options, where our users know flags. One that has no flag is left out. */
function withFlags({ message }: Error): string {
  return message
    .replace(/\b[Oo]ption (\w+)/g, (words, option) => (knownFlags.includes(flagFor(option)) ? flagFor(option) : words))
    .replace(/ \(option \w+\)/g, "")
    .replace(/^allowed(Host|Origin)s/, (_words, kind) => flagFor(`allow${kind}`));
}
