import { setTimeout as sleep } from "node:timers/promises";
import { type Context, type Server, ToolError } from "mcp-millrace/server";
import { z } from "zod";
import { audio, embedded, image, text } from "./content.js";

const STEP_MS = 50;

/** Uses each keyword that the suite expects a server to keep. */
const contactSchema = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  $defs: {
    address: {
      $anchor: "addressDef",
      type: "object",
      properties: { street: { type: "string" }, city: { type: "string" } },
    },
  },
  properties: {
    name: { type: "string" },
    address: { $ref: "#/$defs/address" },
    contactMethod: { type: "string", enum: ["phone", "email"] },
    phone: { type: "string" },
    email: { type: "string" },
  },
  allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
  if: { properties: { contactMethod: { const: "phone" } }, required: ["contactMethod"] },
  // biome-ignore lint/suspicious/noThenProperty: a JSON Schema keyword
  then: { required: ["phone"] },
  else: { required: ["email"] },
  additionalProperties: false,
};

async function logInSteps(_: unknown, ctx: Context) {
  for (const step of ["Tool execution started", "Tool processing data", "Tool execution completed"]) {
    await ctx.log("info", step);
    await sleep(STEP_MS);
  }
  return "Logged three steps";
}

export function addTools(server: Server) {
  server.tool("test_simple_text", { description: "Returns text" }, () => "This is a simple text response for testing.");
  server.tool("test_image_content", { description: "Returns an image" }, () => ({ content: [image] }));
  server.tool("test_audio_content", { description: "Returns a sound" }, () => ({ content: [audio] }));
  server.tool("test_embedded_resource", { description: "Returns a resource" }, () => ({
    content: [embedded("test://embedded-resource", "This is an embedded resource content.")],
  }));
  server.tool("test_multiple_content_types", { description: "Returns text, an image and a resource" }, () => ({
    content: [
      text("Three kinds:"),
      image,
      embedded("test://mixed-content-resource", '{"value":123}', "application/json"),
    ],
  }));
  server.tool("test_error_handling", { description: "Always fails" }, () => {
    throw new ToolError("This tool intentionally returns an error for testing");
  });
  server.tool("test_tool_with_progress", { description: "Reports progress" }, async (_, ctx) => {
    for (const done of [0, 50, 100]) {
      await ctx.progress(done, { total: 100 });
      await sleep(STEP_MS);
    }
    return "Reported three steps";
  });
  for (const name of ["test_tool_with_logging", "test_logging_tool", "test_reconnection"]) {
    server.tool(name, { description: "Logs as it works" }, logInSteps);
  }
  server.tool(
    "test_missing_capability",
    { description: "Needs sampling", capabilities: { sampling: {} } },
    () => "Declared",
  );
  server.tool("json_schema_2020_12_tool", { description: "Takes a contact", input: contactSchema }, () => "Valid");

  const region = z.string().meta({ "x-mcp-header": "Region" });
  server.tool(
    "test_mirrored_header",
    { description: "Echoes its region", input: z.object({ region }) },
    (args) => args.region,
  );

  server.tool("test_trigger_tool_change", { description: "Adds a tool and removes it" }, () => {
    server.tool("passing_tool", { description: "Gone at once" }, () => "").remove();
    return "The tools changed";
  });
  server.tool("test_trigger_prompt_change", { description: "Adds a prompt and removes it" }, () => {
    server.prompt("passing_prompt", { description: "Gone at once" }, () => "").remove();
    return "The prompts changed";
  });
}
