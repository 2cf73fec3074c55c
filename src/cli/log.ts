import { pino } from "pino";
import type { Logger } from "../client.js";
import type { LogFlags } from "./flags.js";
import { hideSecrets } from "./secrets.js";
import { safeText } from "./terminal.js";

/** The log of `serve` and `connect`: JSON lines on stderr. */
export function createLog({ logLevel }: LogFlags): Logger {
  return pino(
    {
      level: logLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      hooks: { streamWrite: (line) => safeText(hideSecrets(line)) },
    },
    process.stderr,
  );
}
