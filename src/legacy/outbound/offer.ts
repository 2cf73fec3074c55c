// What a legacy server is told about its client. It is told once, though many callers may stand behind us.
import { capabilitiesOf, metaOf } from "../../protocol/call.js";
import type { Call, Host } from "../../protocol/service.js";
import type { ClientCapabilities } from "../../protocol/types.js";
import { Meta, MILLRACE } from "../../protocol/versions.js";
import type { ConnectionOptions } from "./options.js";

export interface Offer {
  readonly clientInfo: unknown;
  readonly capabilities: ClientCapabilities;
  /** Answers `roots/list` without asking a caller. */
  readonly listRoots?: Host["listRoots"];
  /** When several principals share the connection, what names no call is given to nobody. */
  readonly mixesPrincipals: boolean;
}

/** Who will use a connection: the first call's caller alone, any caller of its principal, or any principal. */
export type Audience = "caller" | "principal" | "everyone";

const EVERY_QUESTION: ClientCapabilities = { elicitation: { form: {}, url: {} }, sampling: { tools: {} } };

export function offerFor(call: Call, audience: Audience, roots: ConnectionOptions["roots"]): Offer {
  const { host } = call;
  const { roots: ownRoots, ...own } = capabilitiesOf(call);
  const capabilities: ClientCapabilities = { ...{ caller: own, principal: EVERY_QUESTION, everyone: {} }[audience] };
  let listRoots: Offer["listRoots"];
  if (typeof roots === "object") {
    capabilities.roots = {};
    listRoots = () => roots;
  } else if (audience === "caller" ? ownRoots && (host || roots) : audience === "principal" && roots) {
    capabilities.roots = { listChanged: true };
    listRoots = host?.listRoots?.bind(host);
  }
  const clientInfo = (audience === "caller" && metaOf(call)[Meta.clientInfo]) || MILLRACE;
  return { clientInfo, capabilities, listRoots, mixesPrincipals: audience === "everyone" };
}

/** Whether the server was invited to ask something that only a caller can answer. */
export function invitesQuestions({ capabilities, listRoots }: Offer): boolean {
  return Boolean(capabilities.elicitation || capabilities.sampling || (capabilities.roots && !listRoots));
}
