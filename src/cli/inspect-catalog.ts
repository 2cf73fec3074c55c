// A server's tools, resources and prompts as forms, and the calls that filled-in forms stand for.
import { createHash } from "node:crypto";
import type { CallOptions, Client, Implementation, JsonObject, Result, Tool } from "../client.js";
import { messageOf } from "./failure.js";
import { label } from "./inspect-messages.js";
import type { Catalog, FormField, Item, Words } from "./inspect-types.js";
import { noneIfUnknown } from "./list.js";
import { asText, describeType, type Field, fieldsOf, promptFields, typedValue } from "./schema.js";

const HINTS = { readOnlyHint: "read-only", destructiveHint: "destructive", idempotentHint: "idempotent" } as const;
/** An expression of a URI template (RFC 6570): its operator and its variables. */
const EXPRESSION = /\{([+#./;?&]?)([^{}]*)\}/g;

export interface Action {
  readonly fields: readonly Field[];
  run(args: JsonObject, options: CallOptions): Promise<Result>;
}

/** `actions` is by the items' handles, so the page can run nothing but what the server lists. */
export async function readCatalog(client: Client): Promise<{ catalog: Catalog; actions: Map<string, Action> }> {
  const fresh = { refresh: true };
  const { capabilities, _meta } = await client.discover(fresh);
  const actions = new Map<string, Action>();
  const items: Item[] = [];
  const faults: Catalog["faults"] = {};

  async function list<T extends { name: string; description?: string }>(
    tab: Item["tab"],
    read: (options: CallOptions) => Promise<T[]>,
    describe: (listed: T) => Action & { tags?: unknown[] },
  ): Promise<void> {
    try {
      for (const listed of capabilities?.[tab] ? await read(fresh).catch(noneIfUnknown) : []) {
        const { tags = [], ...action } = describe(listed);
        const definition = JSON.stringify(listed);
        // It stays the same for as long as the item does, and so does the item's form on the page.
        const handle = createHash("sha256")
          .update(tab + definition)
          .digest("hex");
        actions.set(handle, action);
        items.push({
          ...{ handle, tab, name: label(listed.name) ?? "", description: textOf(listed.description) },
          tags: tags.flatMap((tag) => label(tag) ?? []),
          fields: action.fields.map(toFormField),
          definition,
        });
      }
    } catch (error) {
      faults[tab] ??= messageOf(error);
    }
  }

  await list("tools", client.listTools, (tool) => ({
    tags: hintsOf(tool),
    fields: fieldsOf(tool.inputSchema),
    run: (args, options) => client.callTool(tool.name, args, options),
  }));
  await list("resources", client.listResources, ({ uri, mimeType }) => ({
    tags: [uri, mimeType],
    fields: [],
    run: (_args, options) => client.readResource(uri, { ...options, ...fresh }),
  }));
  await list("resources", client.listResourceTemplates, ({ uriTemplate, mimeType }) => ({
    tags: [uriTemplate, mimeType],
    fields: promptFields({ name: "", arguments: variablesOf(uriTemplate) }),
    run: (args, options) => client.readResource(expand(uriTemplate, args), { ...options, ...fresh }),
  }));
  await list("prompts", client.listPrompts, (prompt) => ({
    fields: promptFields(prompt),
    run: (args, options) => client.getPrompt(prompt.name, args as Record<string, string>, options),
  }));

  const info = _meta?.["io.modelcontextprotocol/serverInfo"] as Implementation | undefined;
  const server = info && [info.title ?? info.name, info.version].map(label).join(" ");
  return { catalog: { server, items, faults }, actions };
}

function hintsOf({ annotations }: Tool): string[] {
  return Object.entries(HINTS).flatMap(([hint, tag]) => (annotations?.[hint as keyof typeof HINTS] ? tag : []));
}

export function textOf(value: unknown): string | undefined {
  return value === undefined ? undefined : asText(value);
}

export function toFormField(field: Field): FormField {
  const { name, types, schema } = field;
  const isList = types.includes("array");
  const isSwitch = types.length === 1 && types[0] === "boolean";
  const given: Field["choices"] = isSwitch
    ? [{ value: true }, { value: false }]
    : (isList ? field.item() : field).choices;
  const choices = given.map(({ value, title }) => ({ value: asText(value), label: asText(title ?? value) }));
  const isLong = isList || types.includes("object") || (types.includes("string") && !schema.format);
  return {
    name,
    label: label(schema.title) ?? name,
    type: choices.length > 0 ? types.join("|") : describeType(field),
    control: choices.length > 0 ? (isList ? "choices" : "choice") : isLong ? "text" : "line",
    choices,
    isRequired: field.isRequired && !("default" in schema),
    description: textOf(schema.description),
    fallback: textOf(schema.default),
  };
}

/** Types a form's words as the command line types its own. Several words for one field make an array. */
export function typeWords(words: Words, fields: readonly Field[]): JsonObject {
  const given = new Map(words);
  const entries = fields.flatMap((field) => {
    const values = (given.get(field.name) ?? []).map((word) => typedValue(word, field));
    return values.length === 0 ? [] : [[field.name, values.length > 1 ? values.flat() : values[0]]];
  });
  return Object.fromEntries(entries);
}

function namesIn(list: string): string[] {
  return list.split(",").map((spec) => spec.replace(/(\*|:\d+)$/, ""));
}

function variablesOf(template: string) {
  return [...template.matchAll(EXPRESSION)].flatMap(([, operator, list = ""]) =>
    namesIn(list).map((name) => ({ name, required: operator !== "?" && operator !== "&" })),
  );
}

function expand(template: string, args: JsonObject): string {
  return template.replace(EXPRESSION, (_expression, operator: string, list: string) => {
    const encode = /[+#]/.test(operator) ? encodeURI : encodeURIComponent;
    const values = namesIn(list)
      .filter((name) => Object.hasOwn(args, name))
      .map((name) => (/[;?&]/.test(operator) ? `${name}=` : "") + encode(asText(args[name])));
    const separator = /[./;&]/.test(operator) ? operator : operator === "?" ? "&" : ",";
    return values.length > 0 ? operator.replace("+", "") + values.join(separator) : "";
  });
}
