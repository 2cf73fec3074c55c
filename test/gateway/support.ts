import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { tokenAuth } from "mcp-millrace/auth";
import { createClient } from "mcp-millrace/client";
import { createGateway } from "mcp-millrace/gateway";
import { createServer } from "mcp-millrace/server";
import { onTestFinished, vi } from "vitest";
import { z } from "zod";
import { modern, open, recordingLogger, served, silentLogger } from "../support/wire.js";

export const CHILD = { command: process.execPath, args: ["test/gateway/child.js"] };

export const auth = tokenAuth({
  ann: { token: "ann", scopes: ["use", "admin"] },
  bob: { token: "bob", scopes: ["use"] },
  eve: { token: "eve" },
});
export const as = (who) => ({ headers: { authorization: `Bearer ${who}` } });

/** A server whose every answer says who gave it. */
export function shop(label, options = {}) {
  const server = createServer({ name: label, version: "1", logger: silentLogger, ...options });
  const input = z.object({
    region: z.string().meta({ "x-mcp-header": "Region" }).optional(),
    tenant: z.int().meta({ "x-mcp-header": "Tenant" }).optional(),
  });
  server.tool("who", { input }, () => label);
  server.tool("write_file", {}, () => `${label} wrote`);
  server.resource("file:///notes", { name: "notes" }, () => `${label} notes`);
  server.resourceTemplate(`${label}://items/{id}`, { name: "item", complete: { id: () => [label] } }, ({ id }) => id);
  server.prompt("greet", { input: z.object({ name: z.string() }), complete: { name: () => [label] } }, () => label);
  return server;
}

/** A gateway on a port until the test ends. */
export async function gatewayOf(servers, options = {}) {
  const logger = recordingLogger();
  const config = typeof servers === "string" ? servers : { mcpServers: servers };
  const gateway = await createGateway(config, { logger, ...options });
  const { url } = await served(gateway, { auth: options.auth });
  return { gateway, logger, url, at: (name) => url.replace(/mcp$/, `${name}/mcp`) };
}

export function configFile(mcpServers) {
  const folder = mkdtempSync(join(tmpdir(), "millrace-gateway-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "mcp.json");
  /** As editors save: another file takes its place. */
  function save(servers) {
    writeFileSync(`${path}~`, JSON.stringify({ mcpServers: servers }));
    renameSync(`${path}~`, path);
  }
  save(mcpServers);
  return { path, save };
}

export function clientOf(url, options = {}) {
  const client = createClient(url, { logger: silentLogger, maxRetries: 0, ...options });
  onTestFinished(() => client.close());
  return client;
}

/** Records the calls that a service gets. */
export function spied(service) {
  const calls = [];
  const handle = (call) => {
    calls.push(call);
    return service.handle(call);
  };
  return { ...service, handle, calls, of: (method) => calls.filter((call) => call.method === method) };
}

/** An acknowledged listen stream. */
export async function listening(url, notifications, options) {
  const stream = await open(url, modern("subscriptions/listen", { notifications }, options));
  onTestFinished(() => stream.close());
  await until(() => stream.messages.length > 0);
  return stream;
}

export const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 20 });
export const textOf = (result) => result.content[0].text;
export const namesOf = (items) => items.map(({ name }) => name);
