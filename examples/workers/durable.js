// Every request reaches one Durable Object, so legacy callers get sessions and every listener hears of every change.
import { DurableObject } from "cloudflare:workers";
import { createHandler } from "mcp-millrace/server";
import { createKettle } from "../kettle.js";

export class Kettle extends DurableObject {
  #handler = createHandler(createKettle({ secret: this.env.MILLRACE_SECRET }));

  fetch(request) {
    return this.#handler(request);
  }
}

export default { fetch: (request, env) => env.KETTLE.getByName("kitchen").fetch(request) };
