// A Worker that any number of isolates can run. A question's state travels with the caller, sealed by the secret.
import { env } from "cloudflare:workers";
import { createHandler } from "mcp-millrace/server";
import { createKettle } from "../kettle.js";

export default { fetch: createHandler(createKettle({ secret: env.MILLRACE_SECRET }), { sessions: false }) };
