import { ours } from "../harness/servers.js";
import { underLoad } from "../harness/under-load.js";
import { openSession, toolCall } from "../harness/wire.js";

export const session = {
  name: "session",
  title: "A call in a 2025 session",
  contenders: {
    "Millrace, 2026": underLoad(ours(), toolCall()),
    "Millrace, 2025": underLoad(ours(), async ({ url }) => toolCall({ request: await openSession(url) })),
  },
  targets: [{ of: "Millrace, 2025", against: "Millrace, 2026", atMost: 1.5 }],
};
