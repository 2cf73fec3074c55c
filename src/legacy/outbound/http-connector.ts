import type { Cancellation } from "../../protocol/cancellation.js";
import { ErrorCode, McpError } from "../../protocol/errors.js";
import type { Limits } from "../../protocol/limits.js";
import type { Service } from "../../protocol/service.js";
import type { Link } from "../../remote/link.js";
import { initialize } from "./handshake.js";
import { openLegacySession } from "./legacy-session.js";
import type { ConnectionOptions } from "./options.js";
import { Peer, withPeer } from "./peer.js";
import { createPool } from "./pool.js";
import type { Session, SessionContext } from "./session.js";
import { SseChannel } from "./sse-channel.js";
import { StreamableChannel } from "./streamable-channel.js";
import { saysNothing } from "./verdict.js";

type Transport = typeof StreamableChannel | typeof SseChannel;

/** The legacy server at a URL as a Service, over Streamable HTTP or else HTTP+SSE. */
export function createLegacyRemote(link: Link, options: ConnectionOptions, limits: Limits): Service {
  const { protocol } = options;
  let transports: Transport[] = protocol === "sse" ? [SseChannel] : [StreamableChannel, SseChannel];

  async function connect(context: SessionContext, attempt: Cancellation): Promise<Session> {
    let failure: unknown;
    for (const Transport of transports) {
      if (attempt.aborted) throw attempt.reason;
      const peer = new Peer((inbox) => new Transport(link, inbox, context));
      try {
        const open = async () => openLegacySession(peer, await initialize(peer, context.offer, protocol), context);
        const session = await withPeer(peer, attempt, open);
        transports = [Transport, ...transports.filter((other) => other !== Transport)];
        return session;
      } catch (error) {
        if (!suggestsOtherTransport(error)) throw error;
        failure ??= error;
      }
    }
    throw failure;
  }

  return createPool({ name: link.url.origin, identity: link.url.href, isSupervised: false, connect }, options, limits);
}

/** An HTTP refusal. An error inside a 200 comes from a server that does speak this transport. */
function suggestsOtherTransport(error: unknown): boolean {
  if (!(error instanceof McpError) || !error.fromPeer || saysNothing(error)) return false;
  return error.code === ErrorCode.BadReply || error.status !== undefined;
}
