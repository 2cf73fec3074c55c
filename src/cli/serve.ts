import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { type Logger, McpError, type Service } from "../client.js";
import { type Running, type ServeOptions, serve } from "../node.js";
import { authenticatorFrom, type ProtectionFlags } from "./auth-protect.js";
import { Exit, failure, messageOf, usageError } from "./failure.js";
import type { LogFlags, TargetFlags } from "./flags.js";
import type { InspectorFlags } from "./inspect-types.js";
import type { Invocation } from "./invocation.js";
import { createLog } from "./log.js";
import type { ObserveFlags } from "./observe-flags.js";
import { observeByFlags } from "./observe-service.js";
import { type LimitFlags, limitsFrom, type ServeFlags } from "./serve-flags.js";
import { describeTarget, openTarget, readKeyPair, resolveTarget, rootsFrom } from "./target.js";
import { print, safeLine, stdoutStyle } from "./terminal.js";

type Flags = ServeFlags & ProtectionFlags & TargetFlags & LogFlags & LimitFlags & ObserveFlags & InspectorFlags;

/** What is served. */
interface Source {
  readonly name: string;
  readonly service: Service;
  /** Runs once the port is ours. If it rejects, the command fails. */
  start(): Promise<void>;
}

/** How long the URL is held back, so that a server which fails at once is never announced. */
const FIRST_ANSWER_MS = 1000;

export async function run(invocation: Invocation<Flags>): Promise<number> {
  const { flags, signal } = invocation;
  signal.throwIfAborted();
  const stopped = once(signal, "abort");
  const logger = createLog(flags);
  const options = { ...(await endpointOptions(flags, logger)), shared: await openRedis(flags, logger) };
  const inspector = flags.inspect ? await (await import("./inspect-server.js")).startInspector(flags) : undefined;
  options.onTraffic = inspector?.onTraffic;
  const source = await openSource(invocation, options, logger);
  const running = await listen(await observeByFlags(source.service, flags, logger), options);
  inspector?.servesAt(running.url);
  const started = source.start();
  try {
    await Promise.race([started, delay(FIRST_ANSWER_MS)]);
    announce(source.name, running, flags, options);
    await inspector?.show(source.name);
    await Promise.race([stopped, started.then(() => stopped)]);
    logger.info({ signal: signal.reason }, "Draining; a second signal stops at once");
  } finally {
    await running.close();
    await options.shared?.close();
  }
  await started;
  return Exit.Success;
}

async function openSource(
  invocation: Invocation<Flags>,
  { auth, shared, onTraffic }: ServeOptions,
  logger: Logger,
): Promise<Source> {
  const { flags, signal } = invocation;
  const { isolate } = flags;
  const roots = flags.callerRoots ? ("caller" as const) : rootsFrom(flags);
  if (flags.config !== undefined && invocation.words.length + invocation.serverCommand.length === 0) {
    const { openGateway } = await import("./gateway-source.js");
    return openGateway(flags.config, flags, { ...limitsFrom(flags), logger, isolate, roots, shared, onTraffic });
  }
  const { target } = await resolveTarget(invocation);
  const settings = { ...limitsFrom(flags), logger, isolate, roots, shared, onTraffic, hasPerson: false };
  const open = () => openTarget(target, flags, settings);
  const service = await open();

  async function start(): Promise<void> {
    // Where callers get children of their own, the one that is started here would serve nobody.
    const trial = auth || isolate === "session" ? await open() : service;
    try {
      await probe(trial, signal);
    } catch (error) {
      if (signal.aborted) return;
      // A server at a URL may come up later. A command that does not run now never will.
      if ("url" in target) logger.warn({ reason: messageOf(error) }, "The server does not answer yet");
      else if (!(error instanceof McpError && error.fromPeer)) {
        throw failure(Exit.Unreachable, messageOf(error), "Check that the command runs by itself.");
      }
    } finally {
      if (trial !== service) await trial.close?.();
    }
  }
  return { name: describeTarget(target), service, start };
}

async function endpointOptions(flags: Flags, logger: Logger): Promise<ServeOptions> {
  const { port, path, publicUrl, legacy, replies } = flags;
  const auth = await authenticatorFrom(flags, logger);
  if (auth && !flags.auth) throw usageError("--no-auth contradicts the token or issuer that is set");
  // The address that is checked is the one that is bound.
  const { address: host } = await lookup(flags.host.replace(/^\[|\]$/g, "") || "0.0.0.0").catch(() => {
    throw usageError(`--host "${flags.host}" is not an address or a known name`);
  });
  if (!auth && flags.auth && !/^(::1$|(::ffff:)?127\.)/.test(host)) {
    throw usageError(
      `Binding ${host} would let anyone who can reach it use the server`,
      "Add --token or --auth-issuer, or --no-auth if something else protects it.",
    );
  }
  if (auth && flags.isolate === "shared") {
    logger.warn({}, "With --isolate shared, all users share one connection, so a legacy server cannot ask questions");
  }
  return {
    ...limitsFrom(flags),
    ...{ port, host, path, publicUrl, legacy, replies, auth, logger },
    allowedHosts: flags.allowHost,
    allowedOrigins: flags.allowOrigin,
    tls: await readKeyPair("--tls-cert and --tls-key", flags.tlsCert, flags.tlsKey),
  };
}

async function openRedis({ redis: url, redisPrefix: prefix }: Flags, logger: Logger) {
  if (url === undefined) return undefined;
  const { connectRedis } = await import("../redis.js");
  return connectRedis(url, { prefix, logger }).catch((error) => {
    throw error instanceof TypeError ? error : failure(Exit.Unreachable, messageOf(error), "Check --redis.");
  });
}

async function listen(service: Service, options: ServeOptions): Promise<Running> {
  try {
    return await serve(service, options);
  } catch (error) {
    await service.close?.();
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === "EADDRINUSE") throw usageError(`Port ${options.port} is in use`, "Choose another with --port.");
    if (syscall === "listen") throw usageError(messageOf(error), "Choose another --host or --port.");
    throw code?.startsWith("ERR_OSSL")
      ? usageError(`--tls-cert or --tls-key is not usable: ${messageOf(error)}`)
      : error;
  }
}

/** Starts the server as a caller on the network would, so that the first of them finds it ready. */
async function probe(service: Service, signal: AbortSignal): Promise<void> {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  await service.handle({ method: "server/discover", params: { _meta }, signal, notify() {} });
}

function announce(source: string, running: Running, flags: Flags, { auth }: ServeOptions): void {
  const publicUrl = flags.publicUrl === undefined ? undefined : new URL(flags.publicUrl);
  const url = publicUrl?.pathname === "/" ? new URL(flags.path, publicUrl).href : (publicUrl?.href ?? running.url);
  const headers = auth && !auth.metadata ? ', "headers": { "Authorization": "Bearer <token>" }' : "";
  print(`Serving at ${stdoutStyle("cyan", running.url)} (from ${safeLine(source)})

Add it to a host's configuration:

  { "mcpServers": { "millrace": { "type": "http", "url": "${url}"${headers} } } }

A host that only starts commands can run: millrace connect ${url}`);
}
