import { type Client, ErrorCode, McpError, type Resource, type ResourceTemplate } from "../client.js";
import { Exit, usageError } from "./failure.js";
import { didYouMean } from "./input.js";
import type { Invocation } from "./invocation.js";
import { asText, describeType, type Field, fieldsOf, promptFields } from "./schema.js";
import { type ClientFlags, withClient } from "./session.js";
import { resolveTarget } from "./target.js";
import { note, paragraph, print, printJson, safeLine, stdoutStyle } from "./terminal.js";

const KINDS = ["tools", "resources", "prompts"];

export async function run(invocation: Invocation<ClientFlags>): Promise<number> {
  const { target, words } = await resolveTarget(invocation, 1);
  const [kind] = words;
  if (kind !== undefined && !KINDS.includes(kind)) {
    throw usageError(`"${kind}" is not one of ${KINDS.join(", ")}`, didYouMean(kind, KINDS));
  }
  const lists = await withClient(target, invocation, (client) => readLists(client, kind));
  if (invocation.flags.json) {
    printJson(lists);
    return Exit.Success;
  }

  const { tools = [], resources = [], resourceTemplates = [], prompts = [] } = lists;
  // A list of one kind is asked for its details.
  const entry = (name: string, description: unknown, fields: Field[]) =>
    kind ? detailed(name, description, fields) : brief(name, description, fields);
  const sections = Object.entries({
    Tools: tools.map((tool) => entry(tool.name, tool.description ?? tool.title, fieldsOf(tool.inputSchema))),
    Resources: resources.map((resource) => describeResource(resource.uri, resource)),
    "Resource templates": resourceTemplates.map((template) => describeResource(template.uriTemplate, template)),
    Prompts: prompts.map((prompt) => entry(prompt.name, prompt.description ?? prompt.title, promptFields(prompt))),
  })
    .filter(([, entries]) => entries.length > 0)
    .map(([heading, entries]) => `${stdoutStyle("bold", heading)}\n${entries.join(kind ? "\n\n" : "\n")}`);
  if (sections.length > 0) print(sections.join("\n\n"));
  else note(`The server has no ${kind ?? "tools, resources or prompts"}.`);
  return Exit.Success;
}

async function readLists(client: Client, only: string | undefined) {
  const { capabilities } = await client.discover();

  async function read<Item>(kind: "tools" | "resources" | "prompts", list: () => Promise<Item[]>) {
    if (only !== undefined && only !== kind) return undefined;
    return capabilities?.[kind] ? list().catch(noneIfUnknown) : [];
  }
  const [tools, resources, resourceTemplates, prompts] = await Promise.all([
    read("tools", client.listTools),
    read("resources", client.listResources),
    read("resources", client.listResourceTemplates),
    read("prompts", client.listPrompts),
  ]);
  return { tools, resources, resourceTemplates, prompts };
}

/** Many servers that have resources do not know of templates. */
export function noneIfUnknown(error: unknown): never[] {
  if (error instanceof McpError && error.code === ErrorCode.MethodNotFound) return [];
  throw error;
}

function usageOf(field: Field): string {
  const usage = safeLine(`${field.name}=<${describeType(field)}>`);
  return field.isRequired ? usage : `[${usage}]`;
}

function headline(name: string, rest: string, description: unknown): string {
  const line = `  ${stdoutStyle("cyan", safeLine(name))} ${stdoutStyle("dim", rest)}`.trimEnd();
  return description ? `${line}\n${paragraph(description, 6)}` : line;
}

function brief(name: string, description: unknown, fields: Field[]): string {
  const firstLine = description && String(description).trim().split("\n")[0];
  return headline(name, fields.map(usageOf).join(" "), firstLine);
}

function detailed(name: string, description: unknown, fields: Field[]): string {
  const lines = fields.map((field) => {
    const { description = "", default: fallback } = field.schema;
    const about = safeLine(`${description} ${fallback === undefined ? "" : `(default: ${asText(fallback)})`}`);
    return `      ${usageOf(field)}  ${stdoutStyle("dim", about)}`.trimEnd();
  });
  return [headline(name, "", description), ...lines].join("\n");
}

function describeResource(address: string, { name, description, mimeType }: Resource | ResourceTemplate): string {
  return headline(address, safeLine(mimeType ?? ""), description ?? name);
}
