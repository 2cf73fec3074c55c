// The flags that watch a running server. `--help` loads this file too.
import { Option } from "commander";
import { flagGroup, wholeNumber } from "./flags.js";

export interface ObserveFlags {
  logCalls?: boolean;
  metricsPort?: number;
  metricsHost?: string;
  spans?: boolean;
}

export const addObserveFlags = flagGroup("Seeing it run", () => [
  new Option("--log-calls", "log one line for each call, without its arguments"),
  wholeNumber("--metrics-port <n>", "serve /metrics there; MILLRACE_METRICS_TOKEN protects it", { max: 65535 }),
  new Option("--metrics-host <address>", "the address that it binds (default: 127.0.0.1)"),
  new Option("--spans", "make OpenTelemetry spans, with an SDK that NODE_OPTIONS loads"),
]);
