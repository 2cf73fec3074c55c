import assert from "node:assert/strict";
import { modernRequest, resultOf } from "../harness/wire.js";
import { againstBare } from "./against-bare.js";

function verify(messages) {
  const { tools } = resultOf(messages);
  assert.equal(tools.length, 20);
  for (const { inputSchema } of tools) assert.equal(inputSchema.properties.text.type, "string");
}

export const list = {
  name: "list",
  title: "tools/list of 20 tools",
  ...againstBare({ ...modernRequest("tools/list"), verify }),
};
