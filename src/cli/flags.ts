// The groups of flags that commands share. Help loads this file: keep it free of the library.
import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { SignInFlags } from "./auth-sign-in.js";

export type AddFlags = (command: Command) => unknown;

/** Flags under one heading of the help. */
export function flagGroup(heading: string, create: () => Option[]): AddFlags {
  return (command) => create().map((option) => command.addOption(option.helpGroup(`${heading}:`)));
}

export function repeatable(flags: string, help: string): Option {
  return new Option(flags, `${help} (repeatable)`).argParser((value, earlier: string[] = []) => [...earlier, value]);
}

export function wholeNumber(flags: string, help: string, { min = 0, max = Number.MAX_SAFE_INTEGER } = {}): Option {
  const range = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${max}`;
  return new Option(flags, help).argParser((text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number ${range}.`);
  });
}

const PROTOCOLS = ["modern", "legacy", "2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"] as const;

export interface TargetFlags extends SignInFlags {
  header?: string[];
  var?: string[];
  config?: string;
  serverUrl?: string;
  transport?: "http" | "sse";
  protocol?: (typeof PROTOCOLS)[number];
  ca?: string;
  cert?: string;
  key?: string;
  root?: string[];
  trace?: boolean;
}

export const addTargetFlags = flagGroup("Reaching the server", () => [
  repeatable("-H, --header <header>", `send "Name: value"; \${NAME} is taken from the environment`),
  repeatable("--var <name=value>", "a value for a variable of a server.json"),
  new Option("--config <file>", "the host's configuration file that names the server"),
  new Option("--server-url <url>", "the target's URL, as a flag"),
  new Option("--transport <kind>", "Streamable HTTP or HTTP+SSE").choices(["http", "sse"]).conflicts("protocol"),
  new Option("--protocol <revision>", "what the server speaks, in place of finding out").choices(PROTOCOLS),
  new Option("--ca <file>", "trust this certificate authority too"),
  new Option("--cert <file>", "a client certificate"),
  new Option("--key <file>", "its private key"),
  repeatable("--root <folder>", "offer the server this folder as a root"),
  new Option("--trace", "print each exchange with the server on stderr, secrets hidden"),
]);

export interface OutputFlags {
  json?: boolean;
  verbose?: boolean;
  timeoutMs?: number;
  totalTimeoutMs?: number;
  maxMessageBytes?: number;
}

export const addJsonFlag = flagGroup("Options", () => [
  new Option("--json", "print JSON, in a format that stays stable"),
]);

export const addCheckFlags = flagGroup("Options", () => [
  wholeNumber("--timeout-ms <n>", "how long to wait for each reply", { min: 1 }).default(10_000),
]);

export const addOutputFlags = flagGroup("Options", () => [
  new Option("-v, --verbose", "show debug messages, and what a stdio server writes to stderr"),
  wholeNumber("--timeout-ms <n>", "how long to wait without progress (default: 60000)", { min: 1 }),
  wholeNumber("--total-timeout-ms <n>", "how long to wait in all (default: 3600000)", { min: 1 }),
  wholeNumber("--max-message-bytes <n>", "the largest reply (default: 64 MiB)"),
]);

export interface ArgumentFlags {
  args?: string;
  argsFile?: string;
}

export const addArgumentFlags = flagGroup("Options", () => [
  new Option("--args <json>", "the arguments as a JSON object; name=value words go over it"),
  new Option("--args-file <file>", 'the same from a file, or from stdin for "-"').conflicts("args"),
]);

export interface SaveFlags {
  output?: string;
}

const isFolder = (path: string) => existsSync(path) && statSync(path).isDirectory();

export const addSaveFlag = flagGroup("Options", () => [
  new Option("-o, --output <file>", 'save the content here; "-" is stdout').conflicts("json").argParser((path) => {
    // To find out afterwards would lose the result of a call that has run.
    if (isFolder(dirname(path)) && !isFolder(path)) return path;
    throw new InvalidArgumentError("It must name a file, in a folder that exists.");
  }),
]);

export interface QuestionFlags {
  answer?: string[];
  accept?: boolean;
  decline?: boolean;
  sample?: string;
}

export const addQuestionFlags = flagGroup("Answering the server's questions", () => [
  repeatable("--answer <name=value>", "fill in this field of a form"),
  new Option("--accept", "accept forms with their defaults, and requests to visit a URL"),
  new Option("--decline", "decline every form and URL").conflicts(["answer", "accept"]),
  new Option("--sample <text>", "what to reply when the server asks for a model's answer"),
]);

export const addListenFlags = flagGroup("Options", () => [
  wholeNumber("--count <n>", "stop after this many changes", { min: 1 }),
]);

export interface LogFlags {
  logLevel: string;
}

export const addLogFlags = flagGroup("Options", () => [
  new Option("--log-level <level>", "the least that is logged on stderr")
    .choices(["debug", "info", "warn", "error", "silent"])
    .default("info"),
]);
