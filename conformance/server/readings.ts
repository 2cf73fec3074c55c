import type { Content, Server } from "mcp-millrace/server";
import { z } from "zod";
import { embedded, image, text } from "./content.js";

const fromUser = (...contents: Content[]) => ({
  messages: contents.map((content) => ({ role: "user" as const, content })),
});

export function addResources(server: Server) {
  const plain = { mimeType: "text/plain", description: "Some text" };
  server.resource("test://static-text", plain, () => "This is the content of the static text resource.");
  server.resource("test://watched-resource", plain, () => "Watch this");
  server.resource("test://static-binary", { mimeType: "image/png", description: "A pixel" }, () =>
    Buffer.from(image.data, "base64"),
  );
  server.resourceTemplate(
    "test://template/{id}/data",
    { mimeType: "application/json", description: "Data by id" },
    ({ id }) => JSON.stringify({ id, templateTest: true, data: `Data for ID: ${id}` }),
  );
}

export function addPrompts(server: Server) {
  server.prompt("test_simple_prompt", { description: "Takes nothing" }, () => "This is a simple prompt for testing.");
  server.prompt(
    "test_prompt_with_arguments",
    {
      description: "Takes two arguments",
      input: z.object({ arg1: z.string(), arg2: z.string() }),
      complete: { arg1: ["paris", "park", "party", "test"] },
    },
    ({ arg1, arg2 }) => `Prompt with arguments: arg1='${arg1}', arg2='${arg2}'`,
  );
  server.prompt(
    "test_prompt_with_embedded_resource",
    { description: "Embeds a resource", input: z.object({ resourceUri: z.string() }) },
    ({ resourceUri }) => fromUser(embedded(resourceUri, "Embedded resource content for testing."), text("Read this.")),
  );
  server.prompt("test_prompt_with_image", { description: "Shows an image" }, () =>
    fromUser(image, text("Look at this.")),
  );
}
