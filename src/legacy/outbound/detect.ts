// Finds out which generation the server at a URL speaks. Legacy code is loaded only for a legacy server.

import { cancellationOf } from "../../protocol/call.js";
import { ErrorCode, McpError, unavailable } from "../../protocol/errors.js";
import { resolveLimits } from "../../protocol/limits.js";
import type { Call, Service } from "../../protocol/service.js";
import type { Result } from "../../protocol/types.js";
import { createHealthCheck } from "../../remote/health.js";
import type { Link } from "../../remote/link.js";
import { unlessAborted } from "../../state/delay.js";
import { probeServer } from "./http-probe.js";
import { type ConnectionOptions, checkOptions, pinnedGeneration } from "./options.js";
import { isModernError, saysNothing } from "./verdict.js";
import { idleTimer } from "./waiting.js";

/** Time for the calls that were on their way to be turned away, and so sent again. */
const RETIRE_MS = 2000;
/** How a server of one generation turns away a request of the other, without running it. */
const TURNED_AWAY = [400, 404, 405];

interface Finding {
  readonly service: Service;
  /** The probe's result, when the call was itself the probe. */
  readonly discovered?: Result;
}

/** Serves calls through `modern` or through a legacy session, whichever the server turns out to need. */
export function withAnyGeneration(modern: Service, link: Link, options: ConnectionOptions): Service {
  checkOptions(options);
  const pinned = pinnedGeneration(options.protocol);
  if (pinned === "modern") return modern;
  const limits = resolveLimits(options);
  let legacy: Promise<Service> | undefined;
  let verdict: Service | undefined;
  let probing: { done: Promise<Finding>; by: Call } | undefined;
  let isClosed = false;

  function legacyService(): Promise<Service> {
    if (isClosed) throw unavailable("The connection to the server was closed");
    legacy ??= import("./http-connector.js").then((loaded) => loaded.createLegacyRemote(link, options, limits));
    return legacy;
  }

  async function probe(call: Call): Promise<Finding> {
    const { isModern, discovered } = pinned
      ? { isModern: false, discovered: undefined }
      : await probeServer({ modern, legacy: legacyService, link }, call);
    verdict = isModern ? modern : await legacyService();
    if (isModern && legacy) idleTimer(retireLegacy, RETIRE_MS);
    return { service: verdict, discovered };
  }

  /** Ends the listeners of a server that has been upgraded, so that they listen again in the modern way. */
  function retireLegacy(): void {
    if (verdict !== modern) return;
    void legacy?.then((service) => service.close?.());
    legacy = undefined;
  }

  /** One probe serves all who wait. If its caller leaves, the next sends its own. */
  async function findVerdict(call: Call): Promise<Finding> {
    for (;;) {
      probing ??= { by: call, done: probe(call).finally(() => (probing = undefined)) };
      const { by, done } = probing;
      try {
        const finding = await unlessAborted(cancellationOf(call), done);
        return by === call ? finding : { service: finding.service };
      } catch (error) {
        if (by === call || cancellationOf(call).aborted || !cancellationOf(by).aborted) throw error;
      }
    }
  }

  async function handleFirst(call: Call): Promise<Result> {
    const { service, discovered } = await findVerdict(call);
    // An outage looks like a legacy server until `initialize` fails too, so then the next call probes again.
    return discovered ?? service.handle(call).catch((error) => reconsider(service, call, error, isModernError(error)));
  }

  async function reconsider(used: Service, call: Call, error: unknown, mayResend: boolean): Promise<Result> {
    if (pinned || !doubts(error, used === modern)) throw error;
    if (!mayResend || !TURNED_AWAY.includes(error.status ?? 0)) {
      if (verdict === used && used !== modern) verdict = undefined;
      throw error;
    }
    if (verdict !== undefined && verdict !== used) return verdict.handle(call);
    const { service } = await findVerdict(call).catch(() => Promise.reject(error));
    if (service === used) throw error;
    return service.handle(call);
  }

  function handle(call: Call): Promise<Result> {
    const service = verdict;
    return service ? service.handle(call).catch((error) => reconsider(service, call, error, true)) : handleFirst(call);
  }

  const answersDiscover = createHealthCheck(handle);

  async function healthy(): Promise<boolean> {
    if ((verdict === undefined || verdict === modern) && !(await answersDiscover())) return false;
    if (verdict === undefined || verdict === modern || (await verdict.healthy?.())) return true;
    // It may come back as a modern server.
    verdict = undefined;
    return false;
  }

  return {
    handle,
    notify: (message, sender) => (verdict ?? modern).notify?.(message, sender),
    release: (caller) => void legacy?.then((service) => service.release?.(caller)),
    healthy,
    async close() {
      isClosed = true;
      await (await legacy)?.close?.();
      await modern.close?.();
    },
  };
}

/** Whether an error is not one that a server of the remembered generation would give. */
function doubts(error: unknown, isModern: boolean): error is McpError {
  if (!(error instanceof McpError) || !error.fromPeer || saysNothing(error)) return false;
  if (!isModern) return error.status !== undefined;
  const isOrdinary = error.code === ErrorCode.InvalidParams || error.code === ErrorCode.MethodNotFound;
  return !isOrdinary && !isModernError(error);
}
