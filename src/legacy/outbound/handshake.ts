// `initialize`, from the client's side.
import { ErrorCode, McpError, quote } from "../../protocol/errors.js";
import { isObject, type JsonObject } from "../../protocol/json.js";
import type { ClientCapabilities, Result } from "../../protocol/types.js";
import { LEGACY_VERSIONS } from "../../protocol/versions.js";
import type { Offer } from "./offer.js";
import type { Protocol } from "./options.js";
import type { Peer } from "./peer.js";

/** The first servers name a draft that is 2024-11-05 in all but its date. */
const ACCEPTED_VERSIONS = [...LEGACY_VERSIONS, "2024-10-07"];

/** A server should answer with its own version. For one that refuses ours instead, each lower one is tried. */
export async function initialize(peer: Peer, offer: Offer, protocol: Protocol = "auto"): Promise<Result> {
  let versions = LEGACY_VERSIONS.includes(protocol) ? [protocol] : LEGACY_VERSIONS;
  let firstRefusal: unknown;
  for (let version = versions[0]; version !== undefined; version = versions[0]) {
    try {
      const capabilities = capabilitiesIn(version, offer.capabilities);
      return await peer.request("initialize", { protocolVersion: version, capabilities, clientInfo: offer.clientInfo });
    } catch (error) {
      if (!mayRefuseVersion(error)) throw error;
      firstRefusal ??= error;
      const supported = isObject(error.data) ? error.data.supported : undefined;
      versions = versions.slice(1).filter((lower) => !Array.isArray(supported) || supported.includes(lower));
    }
  }
  throw firstRefusal;
}

export function acceptVersion(peer: Peer, { protocolVersion }: Result): void {
  if (typeof protocolVersion !== "string" || !ACCEPTED_VERSIONS.includes(protocolVersion)) {
    const message = `The server answered initialize with the unknown protocol version ${quote(protocolVersion)}`;
    throw new McpError(ErrorCode.BadReply, message);
  }
  peer.channel.useVersion?.(protocolVersion);
}

function mayRefuseVersion(error: unknown): error is McpError {
  if (!(error instanceof McpError) || !error.fromPeer) return false;
  if (error.code === ErrorCode.BadReply) return /version/i.test(error.message);
  return error.status === undefined || error.status === 400 || error.status === 500;
}

/** Strict servers of earlier revisions reject the members that came later. */
function capabilitiesIn(version: string, capabilities: ClientCapabilities): JsonObject {
  if (version >= "2025-11-25") return { ...capabilities };
  const { elicitation, sampling, roots, experimental } = capabilities;
  return {
    elicitation: version >= "2025-06-18" ? elicitation && {} : undefined,
    sampling: sampling && {},
    roots,
    experimental,
  };
}
