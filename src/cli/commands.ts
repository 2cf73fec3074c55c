// The table of commands. Their help loads this file, so it imports nothing but flags. Summaries are in overview.ts.
import { Option } from "commander";
import { addProtectionFlags } from "./auth-protect.js";
import { addSignInFlags } from "./auth-sign-in.js";
import {
  type AddFlags,
  addArgumentFlags,
  addCheckFlags,
  addJsonFlag,
  addListenFlags,
  addLogFlags,
  addOutputFlags,
  addQuestionFlags,
  addSaveFlag,
  addTargetFlags,
  flagGroup,
  wholeNumber,
} from "./flags.js";
import type { CommandModule } from "./invocation.js";
import { addObserveFlags } from "./observe-flags.js";
import type { SUMMARIES } from "./overview.js";
import { addConnectLimitFlags, addServeFlags, addServeLimitFlags } from "./serve-flags.js";

interface CommandEntry {
  readonly usage: string;
  readonly examples: readonly string[];
  readonly flags: readonly AddFlags[];
  load(): Promise<CommandModule>;
}

const addInspectFlag = flagGroup("The inspector", () => [
  new Option("--inspect", "show callers' traffic, and what it becomes upstream, on a local page"),
]);

const addInspectorFlags = flagGroup("The inspector", () => [
  wholeNumber("--inspect-port <n>", "the page's port; 0 picks a free one", { max: 65535 }).default(0),
  new Option("--no-open", "print the page's link, but open no browser"),
  wholeNumber("--max-history-entries <n>", "the exchanges and messages kept", { min: 1, max: 1e6 }).default(3000),
  wholeNumber("--max-history-bytes <n>", "their size", { min: 1 }).default(16 * 1024 * 1024, "16 MiB"),
]);

const LOCAL = "http://127.0.0.1:3000/mcp";
const REMOTE = "https://mcp.example.com/mcp";
const CHILD = "npx -y @modelcontextprotocol/server-everything";
const CLIENT_FLAGS = [addJsonFlag, addOutputFlags, addTargetFlags, addSignInFlags];

export const COMMANDS: Record<keyof typeof SUMMARIES, CommandEntry> = {
  serve: {
    usage: "[options] <target>",
    examples: [
      `millrace serve -- ${CHILD}`,
      "millrace serve --config mcp.json",
      "millrace serve --port 8080 https://old.example.com/sse",
      "MILLRACE_TOKEN=... millrace serve --host 0.0.0.0 -- python server.py",
    ],
    flags: [
      addServeFlags,
      addProtectionFlags,
      addLogFlags,
      addObserveFlags,
      addTargetFlags,
      addSignInFlags,
      addInspectFlag,
      addInspectorFlags,
      addServeLimitFlags,
    ],
    load: () => import("./serve.js"),
  },
  connect: {
    usage: "[options] <target>",
    examples: [`millrace connect ${REMOTE}`, `millrace connect ${REMOTE} --header 'X-API-Key: \${API_KEY}'`],
    flags: [addLogFlags, addTargetFlags, addSignInFlags, addConnectLimitFlags],
    load: () => import("./connect.js"),
  },
  info: {
    usage: "[options] <target>",
    examples: [`millrace info ${LOCAL}`, "millrace info server.json --var tenant=acme"],
    flags: CLIENT_FLAGS,
    load: () => import("./info.js"),
  },
  list: {
    usage: "[options] <target> [tools|resources|prompts]",
    examples: [`millrace list ${LOCAL}`, `millrace list tools -- ${CHILD}`, "millrace list --config mcp.json files"],
    flags: CLIENT_FLAGS,
    load: () => import("./list.js"),
  },
  call: {
    usage: "[options] <target> <tool> [name=value...]",
    examples: [
      `millrace call ${LOCAL} check region=eu item=gears`,
      `millrace call ${LOCAL} ship --args-file order.json --answer quantity=2`,
      `millrace call get-sum a=1 b=2 -- ${CHILD}`,
    ],
    flags: [addArgumentFlags, addQuestionFlags, addSaveFlag, ...CLIENT_FLAGS],
    load: () => import("./call.js"),
  },
  read: {
    usage: "[options] <target> <uri>",
    examples: [`millrace read ${LOCAL} stock://eu`, `millrace read ${REMOTE} images://logo --output logo.png`],
    flags: [addQuestionFlags, addSaveFlag, ...CLIENT_FLAGS],
    load: () => import("./read.js"),
  },
  prompt: {
    usage: "[options] <target> <prompt> [name=value...]",
    examples: [`millrace prompt args-prompt city=Oslo -- ${CHILD}`],
    flags: [addArgumentFlags, addQuestionFlags, addSaveFlag, ...CLIENT_FLAGS],
    load: () => import("./prompt.js"),
  },
  listen: {
    usage: "[options] <target> [uri...]",
    examples: [`millrace listen ${LOCAL}`, `millrace listen ${LOCAL} stock://eu --count 1 --json`],
    flags: [addListenFlags, ...CLIENT_FLAGS],
    load: () => import("./listen.js"),
  },
  check: {
    usage: "[options] <target> [tool] [name=value...]",
    examples: [
      `millrace check ${REMOTE}`,
      `millrace check ${LOCAL} check region=eu item=gears`,
      "millrace check server.json --json",
    ],
    flags: [addArgumentFlags, addJsonFlag, addCheckFlags, addTargetFlags, addSignInFlags],
    load: () => import("./check.js"),
  },
  inspect: {
    usage: "[options] <target>",
    examples: [`millrace inspect ${LOCAL}`, `millrace inspect -- ${CHILD}`],
    flags: [addInspectorFlags, addOutputFlags, addTargetFlags, addSignInFlags],
    load: () => import("./inspect.js"),
  },
  login: {
    usage: "[options] <target>",
    examples: [`millrace login ${REMOTE}`, `millrace login ${REMOTE} --grant device --scope read --scope write`],
    flags: [addSignInFlags, addTargetFlags],
    load: () => import("./login.js"),
  },
  logout: {
    usage: "[options] <target>",
    examples: [`millrace logout ${REMOTE}`],
    flags: [addTargetFlags, addSignInFlags],
    load: () => import("./logout.js"),
  },
};
