// Reads as much of a JSON Schema as it takes to type a word and to describe a field. The server does the validating.
import type { JsonObject, Prompt } from "../client.js";
import { usageError } from "./failure.js";
import { isExact, isObject, parseJson } from "./input.js";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
/** Bounds the work on a schema that refers to itself. */
const MAX_BRANCHES = 1000;

export interface Field {
  readonly name: string;
  readonly isRequired: boolean;
  /** Empty if the schema does not say. */
  readonly types: readonly string[];
  readonly choices: readonly { value: unknown; title?: unknown }[];
  /** The keywords of all its branches, the outermost winning. */
  readonly schema: JsonObject;
  /** What an array holds. */
  item(): Field;
}

/** A schema and all that it stands for through `$ref`, `allOf`, `anyOf` and `oneOf`. */
function branchesOf(schemas: unknown[], root: JsonObject): JsonObject[] {
  const found = new Set(schemas.filter(isObject));
  for (const { $ref, allOf, anyOf, oneOf } of found) {
    if (found.size > MAX_BRANCHES) break;
    const steps = typeof $ref === "string" && $ref.startsWith("#") ? $ref.split("/").slice(1) : undefined;
    const referred = steps?.reduce<unknown>((at, step) => (isObject(at) ? at[step] : undefined), root);
    for (const branch of [referred, allOf, anyOf, oneOf].flat()) if (isObject(branch)) found.add(branch);
  }
  return [...found];
}

function toField(name: string, isRequired: boolean, schemas: unknown[], root: JsonObject): Field {
  const branches = branchesOf(schemas, root);
  const choices = branches.flatMap((branch) => {
    const titles = Array.isArray(branch.enumNames) ? branch.enumNames : [];
    if (Array.isArray(branch.enum)) return branch.enum.map((value, index) => ({ value, title: titles[index] }));
    return "const" in branch ? [{ value: branch.const, title: branch.title }] : [];
  });
  // An empty branch allows anything, as in Python's `Any | None`.
  const isOpen = branches.some(({ anyOf }) => [anyOf].flat().some((one) => JSON.stringify(one) === "{}"));
  const declared = isOpen ? [] : branches.flatMap(({ type }) => type ?? []).map(String);
  const types = [...new Set(declared.length > 0 ? declared : choices.map(({ value }) => typeOf(value)))];
  const schema = Object.assign({}, ...branches.toReversed());
  const items = branches.map((branch) => branch.items);
  return { name, isRequired, types, choices, schema, item: () => toField(name, false, items, root) };
}

export function fieldsOf(schema: unknown): Field[] {
  if (!isObject(schema)) return [];
  const branches = branchesOf([schema], schema);
  const required = new Set([schema.required].flat());
  const byName = new Map<string, unknown[]>();
  for (const { properties } of branches) {
    for (const [name, field] of Object.entries(isObject(properties) ? properties : {})) {
      byName.set(name, [...(byName.get(name) ?? []), field]);
    }
  }
  return [...byName].map(([name, schemas]) => toField(name, required.has(name), schemas, schema));
}

/** A prompt's arguments are all strings. */
export function promptFields(prompt: Prompt): Field[] {
  return (prompt.arguments ?? []).map(({ name, required = false, description }) =>
    toField(name, required, [{ type: "string", description }], {}),
  );
}

export function untypedField(name: string): Field {
  return toField(name, false, [], {});
}

function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

/** As in `eu|us`, `integer` or `string[]`. */
export function describeType({ types, choices, item }: Field, depth = 0): string {
  if (choices.length > 0) return choices.map(({ value }) => asText(value)).join("|");
  const describeArray = () => `${describeType(item(), depth + 1).replace(/^.*\|.*$/, "($&)")}[]`;
  return types.map((type) => (type === "array" && depth < 2 ? describeArray() : type)).join("|") || "any";
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** The value that a word stands for in this field. Where a string is allowed, only exact JSON is anything else. */
export function typedValue(text: string, field: Field): unknown {
  const { name, types, choices } = field;
  const chosen = choices.find(({ value }) => asText(value) === text);
  if (chosen) return chosen.value;
  const allows = (type: string) => types.length === 0 || types.includes(type);
  const allowsNumber = (value: number) => allows("number") || (allows("integer") && Number.isInteger(value));

  if (allows("string")) {
    const value = /^(true$|false$|null$|[-\d[{])/.test(text) ? attempt(() => parseJson(text, name)) : undefined;
    if (typeof value === "number") return String(value) === text && allowsNumber(value) ? value : text;
    return value !== undefined && allows(typeOf(value)) ? value : text;
  }
  if (allows("boolean") && /^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  if (allows("null") && text === "null") return null;
  if (NUMBER.test(text) && allowsNumber(Number(text))) {
    if (isExact(text)) return Number(text);
    throw usageError(`${name}: the number ${text} would lose digits`);
  }
  if (allows("object") && /^\s*\{/.test(text)) return parseJson(text, name);
  if (allows("array"))
    return /^\s*\[/.test(text) ? parseJson(text, name) : [typedValue(text, onlyScalar(field.item()))];
  throw usageError(`${name} takes ${describeType(field)}, not "${text}"`);
}

/** A word is wrapped once at most, however the schema nests. */
function onlyScalar(field: Field): Field {
  return { ...field, types: field.types.filter((type) => type !== "array") };
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
