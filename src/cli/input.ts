// What users type and save: name=value words, and JSON in a flag, a file or stdin.
import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { type ParseError, parse, printParseErrorCode, visit } from "jsonc-parser";
import type { JsonObject } from "../client.js";
import { messageOf, usageError } from "./failure.js";

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function splitPair(word: string, what: string): [name: string, value: string] {
  const at = word.indexOf("=");
  if (at < 1) throw usageError(`${what} must look like name=value, which "${word}" does not`);
  return [word.slice(0, at), word.slice(at + 1)];
}

/** A file as text, or stdin for "-". */
export async function readText(path: string): Promise<string> {
  const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path)).catch((error) => {
    throw usageError(`Could not read ${path}: ${error.code === "ENOENT" ? "there is no such file" : messageOf(error)}`);
  });
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw usageError(`${path === "-" ? "stdin" : path} is not UTF-8 text`, "Save it as UTF-8.");
  }
}

/** JSON, with comments and trailing commas. `source` names it in errors. */
export function parseJson(text: string, source: string): unknown {
  const options = { allowTrailingComma: true };
  const errors: ParseError[] = [];
  const value = parse(text, errors, options);
  const refuse = (offset: number, cause: string) => {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    throw usageError(`${source}, line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: ${cause}`);
  };
  for (const { error, offset } of errors) {
    const cause = printParseErrorCode(error).replace(/\B[A-Z]/g, " $&");
    refuse(offset, `not valid JSON (${cause.toLowerCase()})`);
  }
  function onLiteralValue(literal: unknown, offset: number, length: number): void {
    const digits = text.slice(offset, offset + length);
    if (typeof literal === "number" && !isExact(digits)) refuse(offset, `the number ${digits} would lose digits`);
  }
  visit(text, { onLiteralValue }, options);
  return value;
}

/** False for a number that would be sent as another one. Fractions are expected to round. */
export function isExact(digits: string): boolean {
  const value = Number(digits);
  return /^-?\d+$/.test(digits) ? Number.isSafeInteger(value) || String(value) === digits : Number.isFinite(value);
}

/** "Did you mean …?" for the nearest of `names`, if any is near. */
export function didYouMean(typed: string, names: readonly string[]): string | undefined {
  const plain = (name: string) => name.slice(0, 128).toLowerCase().replace(/[\W_]/g, "");
  const wanted = plain(typed);
  const near = names
    .map((name) => ({ name, distance: editDistance(wanted, plain(name)) }))
    .filter(({ name, distance }) => distance <= Math.ceil(wanted.length / 3) || plain(name).includes(wanted))
    .sort((a, b) => a.distance - b.distance);
  return near[0] && `Did you mean "${near[0].name}"?`;
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_cell, index) => index);
  for (const [line, char] of [...from].entries()) {
    const above = row;
    row = [line + 1];
    for (const [at, other] of [...to].entries()) {
      const replaced = Number(above[at]) + (char === other ? 0 : 1);
      row.push(Math.min(replaced, Number(above[at + 1]) + 1, Number(row[at]) + 1));
    }
  }
  return Number(row.at(-1));
}
