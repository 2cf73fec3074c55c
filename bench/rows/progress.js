import assert from "node:assert/strict";
import { bare } from "../harness/servers.js";
import { ID, toolCall } from "../harness/wire.js";
import { PROGRESS_STEPS, PROGRESS_TOOL } from "../programs/fixture.js";
import { againstBare } from "./against-bare.js";

const call = toolCall({ name: PROGRESS_TOOL, _meta: { progressToken: ID } });

function verify(messages) {
  call.verify(messages);
  assert.deepEqual(
    messages.slice(0, -1).map(({ method, params }) => [method, params.progressToken, params.progress]),
    Array.from({ length: PROGRESS_STEPS }, (_, index) => ["notifications/progress", ID, index + 1]),
  );
}

export const progress = {
  name: "progress",
  title: "A call with 10 progress events",
  ...againstBare({ ...call, verify }, { "bare, one write an event": bare({ writeEachEvent: true }) }),
};
