// Starts a child and finds its generation.
import { ownCall } from "../../protocol/call.js";
import type { Cancellation } from "../../protocol/cancellation.js";
import { ErrorCode, McpError } from "../../protocol/errors.js";
import type { Result } from "../../protocol/types.js";
import type { OpenChannel } from "./channel.js";
import { initialize } from "./handshake.js";
import { openLegacySession } from "./legacy-session.js";
import { ModernSession } from "./modern-session.js";
import { type Generation, type Protocol, pinnedGeneration } from "./options.js";
import { Peer, withPeer } from "./peer.js";
import type { Connect, Session, SessionContext } from "./session.js";
import { isModernError, isModernResult } from "./verdict.js";
import { atMost } from "./waiting.js";

/** How long the probe goes alone. After that `initialize` follows it, and either may still settle the matter. */
const PROBE_PATIENCE_MS = 1000;

export function connectToChild(spawn: OpenChannel, name: string, protocol: Protocol | undefined): Connect {
  const pinned = pinnedGeneration(protocol);
  let known = pinned;

  async function openLegacy(peer: Peer, context: SessionContext): Promise<Session> {
    return openLegacySession(peer, await initialize(peer, context.offer, protocol), context);
  }

  async function openAs(generation: Generation | undefined, peer: Peer, context: SessionContext): Promise<Session> {
    if (generation === "legacy") return openLegacy(peer, context);
    const probing = probe(peer);
    if (generation === "modern" || (await atMost(PROBE_PATIENCE_MS, probing))) {
      const discovered = await probing;
      if (discovered) return new ModernSession(peer, discovered, context);
      if (pinned)
        throw new McpError(ErrorCode.BadReply, `The server ${name} does not speak ${protocol} (option protocol)`);
      return openLegacy(peer, context);
    }

    // The child ignores the probe, or is still starting. Legacy servers allow a ping this early, and its modern
    // `_meta` holds a server of both generations to the modern one, which `initialize` would otherwise undo.
    peer.send("ping", ownCall("ping").params, { resolve() {}, reject() {} });
    const initializing = initialize(peer, context.offer, protocol);
    let discovered = await Promise.race([probing, initializing.then(noVerdict, noVerdict)]);
    if (!discovered) {
      const isRefused = await initializing.then(() => false, Boolean);
      if (isRefused && (await atMost(PROBE_PATIENCE_MS, probing))) discovered = await probing;
    } else if (await atMost(PROBE_PATIENCE_MS, initializing)) {
      if (await initializing.then(Boolean, () => false)) discovered = await probe(peer);
    }
    // Requests that it ignores would make the child look busy for ever.
    peer.forgetAll();
    if (discovered) return new ModernSession(peer, discovered, context);
    return openLegacySession(peer, await initializing, context);
  }

  async function connect(context: SessionContext, attempt: Cancellation): Promise<Session> {
    if (attempt.aborted) throw attempt.reason;
    const start = (generation: Generation | undefined, peer = new Peer(spawn)) =>
      withPeer(peer, attempt, () => openAs(generation, peer, context));
    const remembered = known;
    known = pinned;
    const session = await start(remembered).catch((error) => {
      // The probe may be what made it hang.
      if (attempt.aborted && !remembered) known = "legacy";
      if (pinned || attempt.aborted) throw error;
      // Some legacy servers exit on the probe, and a server that we knew may have been upgraded.
      return start(remembered === "legacy" ? undefined : "legacy").catch(() => Promise.reject(error));
    });
    known = session instanceof ModernSession ? "modern" : "legacy";
    return session;
  }

  return connect;
}

/** Resolves with what a modern server said, or with nothing for a legacy one. */
async function probe(peer: Peer, mayRetry = true): Promise<Result | undefined> {
  try {
    const result = await peer.request("server/discover", ownCall("server/discover").params);
    return isModernResult(result) ? result : undefined;
  } catch (error) {
    if (peer.fault) throw error;
    if (!isModernError(error)) return undefined;
    if (error.code !== ErrorCode.UnsupportedVersion) return {};
    if (mayRetry) return probe(peer, false);
    throw error;
  }
}

function noVerdict(): undefined {
  return undefined;
}
