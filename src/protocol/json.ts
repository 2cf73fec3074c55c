import { ErrorCode, McpError } from "./errors.js";

/** An object as it comes off the wire: its members are unchecked. */
export type JsonObject = { [key: string]: unknown };

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** A double holds any 15 digits exactly. */
const SAFE_DIGITS = 15;
const NUMBER = /-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
/** Legal in JSON, but some readers split lines on them. */
const LINE_BREAKS = /[\u0085\u2028\u2029]/g;

let marker: string | undefined;
/** Tags a number while it travels as a string through `JSON`. Random, so that no peer can forge it. */
function numberMarker(): string {
  marker ??= crypto.randomUUID();
  return marker;
}

let writing = false;
let wroteExactNumber = false;

/** A number whose digits a double would change. `stringify` writes them back as they came. */
export class ExactNumber {
  readonly digits: string;

  constructor(digits: string) {
    this.digits = digits;
  }

  valueOf(): number {
    return Number(this.digits);
  }

  toString(): string {
    return this.digits;
  }

  toJSON(): string | number {
    if (!writing) return this.valueOf();
    wroteExactNumber = true;
    return numberMarker() + this.digits;
  }
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** Parses a message, keeping long numbers exact. Throws -32700 for bad syntax and -32600 past `maxDepth`. */
export function parseJson(text: string, maxDepth: number): unknown {
  const longNumbers = scan(text, maxDepth);
  try {
    const value: unknown = JSON.parse(text);
    return longNumbers ? parseExactly(text, longNumbers) : value;
  } catch {
    // The parser's own message quotes the text, which may hold secrets.
    throw new McpError(ErrorCode.ParseError, "The message is not valid JSON", { status: 400 });
  }
}

/** Bounds nesting before the parser allocates for it, and finds where the long numbers start. */
function scan(text: string, maxDepth: number): number[] | undefined {
  let longNumbers: number[] | undefined;
  let depth = 0;
  let run = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if ((char >= 0x30 && char <= 0x39) || char === 0x2e) {
      if (++run !== SAFE_DIGITS + 1) continue;
      longNumbers ??= [];
      longNumbers.push(at - SAFE_DIGITS);
      continue;
    }
    run = 0;
    if (char === QUOTE) at = endOfString(text, at);
    else if (char === 0x5d || char === 0x7d) depth--;
    else if ((char === 0x5b || char === 0x7b) && ++depth > maxDepth) {
      const message = `The message nests deeper than ${maxDepth} levels (option maxDepth)`;
      throw new McpError(ErrorCode.InvalidRequest, message, { status: 400 });
    }
  }
  return longNumbers;
}

/** Jumps by `indexOf`, so that a megabyte of Base64 costs next to nothing. */
function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let escapes = 0;
    while (text.charCodeAt(at - 1 - escapes) === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return at;
  }
  return text.length;
}

function parseExactly(text: string, starts: number[]): unknown {
  const tag = numberMarker();
  let tagged = "";
  let copied = 0;
  for (const digitsStart of starts) {
    const start = text[digitsStart - 1] === "-" ? digitsStart - 1 : digitsStart;
    if (!/[\s,:[]/.test(text[start - 1] ?? " ")) continue; // an exponent's digits
    NUMBER.lastIndex = start;
    const digits = NUMBER.exec(text)?.[0];
    if (digits === undefined || String(Number(digits)) === digits) continue;
    tagged += `${text.slice(copied, start)}"${tag}${digits}"`;
    copied = start + digits.length;
  }
  if (copied === 0) return JSON.parse(text);
  return JSON.parse(tagged + text.slice(copied), (_key, value: unknown) =>
    typeof value === "string" && value.startsWith(tag) ? new ExactNumber(value.slice(tag.length)) : value,
  );
}

/** JSON on one line for every reader, with exact numbers restored. */
export function stringify(value: unknown): string {
  writing = true;
  wroteExactNumber = false;
  let text: string;
  try {
    text = JSON.stringify(value);
  } finally {
    writing = false;
  }
  if (wroteExactNumber) text = text.replace(new RegExp(`"${numberMarker()}([^"]+)"`, "g"), "$1");
  if (!text.includes("\u2028") && !text.includes("\u2029") && !text.includes("\u0085")) return text;
  return text.replace(LINE_BREAKS, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The value as handlers and typed client methods see it. It is copied only if it holds an exact number. */
export function withPlainNumbers<T>(value: T): T {
  return holdsExactNumber(value) ? JSON.parse(JSON.stringify(value)) : value;
}

function holdsExactNumber(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (value instanceof ExactNumber) return true;
  if (Array.isArray(value)) return value.some(holdsExactNumber);
  for (const key in value) if (holdsExactNumber((value as JsonObject)[key])) return true;
  return false;
}
