import { errorOf, MODERN, modernProbe, type Probe, postProbe, resultOf, type Seen, type Send } from "./probe.js";
import type { Generations } from "./rule.js";

export function initializeProbe(headers?: Probe["headers"]): Probe {
  const params = {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "millrace-check", version: "1" },
  };
  return postProbe({ jsonrpc: "2.0", id: 1, method: "initialize", params }, headers);
}

export function streamProbe(url?: string, headers?: Probe["headers"]): Probe {
  return { method: "GET", url, headers: { accept: "text/event-stream", ...headers }, firstEventOnly: true };
}

/** Leaves no session behind on the server. */
export async function endSession(send: Send, { headers }: Seen): Promise<void> {
  const session = headers["mcp-session-id"];
  if (session) await send({ method: "DELETE", headers: { "mcp-session-id": session } });
}

export async function findGenerations(url: string, send: Send): Promise<Generations> {
  const discovery = await send(modernProbe("server/discover"));
  const hello = await send(initializeProbe());
  await endSession(send, hello);
  const agreed = resultOf(hello)?.protocolVersion;
  const legacy = typeof agreed === "string" ? agreed : undefined;

  const versions = resultOf(discovery)?.supportedVersions;
  // A modern server that lacks discovery still shows itself by how it refuses, but some legacy ones refuse so too.
  const modern = Array.isArray(versions)
    ? versions.includes(MODERN)
    : !legacy && discovery.status === 404 && errorOf(discovery)?.code === -32601;

  // A server that answered a POST here keeps HTTP+SSE, if at all, beside it.
  const sse = modern || legacy ? new URL("sse", url.replace(/\/(\?|$)/, "$1")).href : url;
  const { firstEvent } = await send(streamProbe(sse));
  return { modern, legacy, sse: firstEvent === "endpoint" ? sse : undefined, discovery };
}
