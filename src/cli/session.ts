// A client for one command: the server's log, progress and questions on stderr, Ctrl-C, and a clean end.
import {
  type CallOptions,
  type Client,
  type ClientOptions,
  createClient,
  type JsonObject,
  type Logger,
  type Progress,
} from "../client.js";
import { Exit, messageOf } from "./failure.js";
import type { OutputFlags, QuestionFlags, TargetFlags } from "./flags.js";
import type { Invocation } from "./invocation.js";
import { createAnswers } from "./questions.js";
import { explain } from "./run.js";
import { asText } from "./schema.js";
import { hideSecrets } from "./secrets.js";
import { openTarget, rootsFrom, type Target } from "./target.js";
import { isTerminal, note, safeLine, safeText, showStatus, stderrStyle } from "./terminal.js";

export type ClientFlags = TargetFlags & OutputFlags & QuestionFlags;

const BAR_WIDTH = 24;
/** How many of a child's last lines are shown when it fails. */
const LAST_LINES = 20;

/** `work` gets the options for its main request. Ctrl-C cancels whatever runs, on the server too. */
export async function withClient<T>(
  target: Target,
  { flags, signal }: Invocation<ClientFlags>,
  work: (client: Client, options: CallOptions) => Promise<T>,
  onTraffic?: ClientOptions["onTraffic"],
): Promise<T> {
  const { timeoutMs, totalTimeoutMs, maxMessageBytes, verbose = false } = flags;
  const roots = rootsFrom(flags);
  const { warnOfUnused, ...answers } = createAnswers(flags);
  const childLines: string[] = [];
  const logger = createLogger(verbose, childLines);
  const service = await openTarget(target, flags, { maxMessageBytes, logger, onTraffic });
  const client = createClient(service, { timeoutMs, totalTimeoutMs, onRoots: roots && (() => roots), ...answers });
  signal.throwIfAborted();
  signal.addEventListener("abort", () => client.close());
  try {
    return await work(client, {
      onProgress: showProgress,
      logLevel: verbose ? "debug" : "info",
      onLog: ({ level, data }) => remark(`${level}:`, asText(data)),
    });
  } catch (error) {
    if (explain(error).exitCode === Exit.Unreachable) for (const line of childLines) remark("server:", line);
    throw error;
  } finally {
    showStatus("");
    warnOfUnused();
    await client.close();
  }
}

function remark(label: string, text: string): void {
  note(`${stderrStyle("dim", safeLine(label))} ${safeText(hideSecrets(text ?? "")).replaceAll("\n", "\n  ")}`);
}

/** Shows warnings. A child's own output is kept in `childLines`, in case it explains a failure. */
function createLogger(isVerbose: boolean, childLines: string[]): Logger {
  const show = (label: string) => (fields: JsonObject, message: string) => {
    const details = Object.entries(fields).filter(([, value]) => value !== undefined);
    const shown = details.map(
      ([name, value]) => `${name}=${value instanceof Error ? messageOf(value) : asText(value)}`,
    );
    remark(label, [message, ...shown].join(" "));
  };
  let lastPid: unknown;
  return {
    debug: isVerbose ? show("debug:") : () => {},
    info(fields, message) {
      const { line, childPid } = fields;
      // A child that is started again says the same again.
      if (typeof line === "string" && childPid !== lastPid) childLines.length = 0;
      lastPid = childPid ?? lastPid;
      if (isVerbose) return typeof line === "string" ? remark("server:", line) : show("info:")(fields, message);
      if (typeof line === "string" && childLines.push(line) > LAST_LINES) childLines.shift();
    },
    // What is about to be retried ends either well or in an error that says the same.
    warn: (fields, message) => (isVerbose || !("retryInMs" in fields)) && show("warning:")(fields, message),
    error: show("error:"),
  };
}

function showProgress({ progress, total, message = "" }: Progress): void {
  const count = safeLine(total ? `${progress}/${total}` : progress);
  if (!isTerminal(process.stderr)) {
    remark("progress:", `${count} ${safeLine(message)}`.trim());
    return;
  }
  const share = total ? Math.min(Math.max(progress / total, 0), 1) || 0 : undefined;
  const filled = Math.round((share ?? 0) * BAR_WIDTH);
  const bar = stderrStyle("cyan", "█".repeat(filled)) + stderrStyle("dim", "░".repeat(BAR_WIDTH - filled));
  showStatus(`${share === undefined ? count : `${bar} ${Math.floor(share * 100)}%`} ${safeLine(message)}`);
}
