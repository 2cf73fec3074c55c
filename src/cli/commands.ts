// The table of commands. `--help` loads this file, so it imports nothing but flags.
import { Option } from "commander";
import { addProtectionFlags } from "./auth-protect.js";
import { addSignInFlags } from "./auth-sign-in.js";
import {
  type AddFlags,
  addArgumentFlags,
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
import { addConnectLimitFlags, addServeFlags, addServeLimitFlags } from "./serve-flags.js";

interface CommandEntry {
  readonly name: string;
  readonly usage: string;
  readonly summary: string;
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
const CLIENT_FLAGS = [addOutputFlags, addTargetFlags, addSignInFlags];

export const TARGET_HELP = `
A <target> is one of:
  ${REMOTE}    a URL
  -- <command> [args...]         a stdio server, last on the line
  --config <file> <name>         a server in a host's configuration file
  server.json                    a registry entry`;

export const COMMANDS: readonly CommandEntry[] = [
  {
    name: "serve",
    usage: "[options] <target>",
    summary: "put a server on HTTP, for callers of every generation",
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
  {
    name: "connect",
    usage: "[options] <target>",
    summary: "put a server on stdio, for a host that starts commands",
    examples: [`millrace connect ${REMOTE}`, `millrace connect ${REMOTE} --header 'X-API-Key: \${API_KEY}'`],
    flags: [addLogFlags, addTargetFlags, addSignInFlags, addConnectLimitFlags],
    load: () => import("./connect.js"),
  },
  {
    name: "info",
    usage: "[options] <target>",
    summary: "show a server's name, revisions and capabilities",
    examples: [`millrace info ${LOCAL}`, "millrace info server.json --var tenant=acme"],
    flags: CLIENT_FLAGS,
    load: () => import("./info.js"),
  },
  {
    name: "list",
    usage: "[options] <target> [tools|resources|prompts]",
    summary: "list a server's tools, resources and prompts",
    examples: [`millrace list ${LOCAL}`, `millrace list tools -- ${CHILD}`, "millrace list --config mcp.json files"],
    flags: CLIENT_FLAGS,
    load: () => import("./list.js"),
  },
  {
    name: "call",
    usage: "[options] <target> <tool> [name=value...]",
    summary: "call a tool",
    examples: [
      `millrace call ${LOCAL} check region=eu item=gears`,
      `millrace call ${LOCAL} ship --args-file order.json --answer quantity=2`,
      `millrace call get-sum a=1 b=2 -- ${CHILD}`,
    ],
    flags: [addArgumentFlags, addQuestionFlags, addSaveFlag, ...CLIENT_FLAGS],
    load: () => import("./call.js"),
  },
  {
    name: "read",
    usage: "[options] <target> <uri>",
    summary: "read a resource",
    examples: [`millrace read ${LOCAL} stock://eu`, `millrace read ${REMOTE} images://logo --output logo.png`],
    flags: [addQuestionFlags, addSaveFlag, ...CLIENT_FLAGS],
    load: () => import("./read.js"),
  },
  {
    name: "prompt",
    usage: "[options] <target> <prompt> [name=value...]",
    summary: "get a prompt's messages",
    examples: [`millrace prompt args-prompt city=Oslo -- ${CHILD}`],
    flags: [addArgumentFlags, addQuestionFlags, addSaveFlag, ...CLIENT_FLAGS],
    load: () => import("./prompt.js"),
  },
  {
    name: "listen",
    usage: "[options] <target> [uri...]",
    summary: "print changes to lists, and to the resources named",
    examples: [`millrace listen ${LOCAL}`, `millrace listen ${LOCAL} stock://eu --count 1 --json`],
    flags: [addListenFlags, ...CLIENT_FLAGS],
    load: () => import("./listen.js"),
  },
  {
    name: "check",
    usage: "[options] <target> [tool] [name=value...]",
    summary: "audit a server's transport; it runs no tool unless one is named",
    examples: [
      `millrace check ${REMOTE}`,
      `millrace check ${LOCAL} check region=eu item=gears`,
      "millrace check server.json --json",
    ],
    flags: [addArgumentFlags, ...CLIENT_FLAGS],
    load: () => import("./check.js"),
  },
  {
    name: "inspect",
    usage: "[options] <target>",
    summary: "browse and call a server on a local page, and see its traffic",
    examples: [`millrace inspect ${LOCAL}`, `millrace inspect -- ${CHILD}`],
    flags: [addInspectorFlags, ...CLIENT_FLAGS],
    load: () => import("./inspect.js"),
  },
  {
    name: "login",
    usage: "[options] <target>",
    summary: "sign in to a server, and keep the sign-in for the other commands",
    examples: [`millrace login ${REMOTE}`, `millrace login ${REMOTE} --grant device --scope read --scope write`],
    flags: [addSignInFlags, addTargetFlags],
    load: () => import("./login.js"),
  },
  {
    name: "logout",
    usage: "[options] <target>",
    summary: "remove a server's sign-in, and revoke its tokens",
    examples: [`millrace logout ${REMOTE}`],
    flags: [addTargetFlags, addSignInFlags],
    load: () => import("./logout.js"),
  },
];
