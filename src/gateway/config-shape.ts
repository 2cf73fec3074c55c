// Holds a server's settings against the JSON Schema, and says what is wrong in words that show no value.
import { type Schema, Validator } from "@cfworker/json-schema";
import type { JsonObject } from "../protocol/json.js";
import schema from "./config.schema.json" with { type: "json" };

export type Path = readonly (string | number)[];

/** Throws for a problem at a place in the configuration. */
export type Fail = (path: Path, problem: string) => never;

export const SERVER_KEYS = Object.keys(schema.definitions.server.properties);

const root = { ...schema.definitions.server, definitions: schema.definitions } as Schema;
let validator: Validator | undefined;

export function checkShape(server: JsonObject, fail: Fail): void {
  validator ??= new Validator(structuredClone(root), "7", true);
  const json = JSON.stringify(server, (key, value) => (key === "service" ? undefined : value));
  const { errors } = validator.validate(JSON.parse(json));
  // A misspelt key explains the missing one, so it is told first. Otherwise the innermost error says most.
  const unknownAt = errors.findIndex(({ keyword }) => keyword === "false");
  const error = errors.at(unknownAt);
  if (!error) return;
  const path = stepsOf(error.instanceLocation);
  if (unknownAt !== -1) {
    const known = Object.keys(schemaOf(errors[unknownAt - 1]?.keywordLocation).properties ?? {});
    fail(path, `is not a known key; the keys here are ${known.join(", ")}`);
  }
  const rule = schemaOf(error.keywordLocation);
  if (error.keyword === "type") fail(path, `must be of type ${[rule.type].flat().join(" or ")}`);
  if (error.keyword === "enum") fail(path, `must be one of ${rule.enum?.join(", ")}`);
  if (error.keyword === "required") fail(path, `needs ${rule.required?.join(" and ")}`);
  if (error.keyword === "minimum") fail(path, `must be ${rule.minimum} or more`);
  fail(path, error.keyword.startsWith("min") ? "must not be empty" : `is not valid: ${error.error}`);
}

function stepsOf(pointer: string): string[] {
  const steps = pointer.split("/").slice(1);
  return steps.map((step) => decodeURI(step).replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** The schema that holds the keyword at this location. */
function schemaOf(keywordLocation = ""): Schema {
  const follow = (from: Schema, step: string): Schema =>
    step === "$ref" ? stepsOf(from.$ref as string).reduce(follow, root) : from[step];
  return stepsOf(keywordLocation).slice(0, -1).reduce(follow, root);
}
