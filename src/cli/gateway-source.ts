// `millrace serve --config <file>`: every server of the file.
import { createGateway, type GatewayOptions, type ServerConfig } from "../gateway.js";
import { usageError } from "./failure.js";
import type { TargetFlags } from "./flags.js";
import { keepSecret, keepSecretHeaders } from "./secrets.js";
import { flagFor } from "./serve-flags.js";
import { readTls } from "./target.js";
import { createTrace } from "./trace.js";

/** They are about one server, and credentials must never reach the others. */
const ONE_SERVER_FLAGS = ["serverUrl", "header", "transport", "protocol", "grant", "clientId", "tokenFile"] as const;

export async function openGateway(file: string, flags: TargetFlags, options: GatewayOptions) {
  const misplaced = ONE_SERVER_FLAGS.find((name) => flags[name] !== undefined);
  if (misplaced) throw usageError(`${flagFor(misplaced)} is for one server`, `Set it for that server in ${file}.`);

  const service = await createGateway(file, {
    ...options,
    onConfig: ({ mcpServers }) => Object.values(mcpServers).forEach(keepSecrets),
    tls: await readTls(flags),
    onTraffic: flags.trace ? createTrace(options.onTraffic) : options.onTraffic,
  });
  const names = (await service.status()).map(({ name }) => name);
  return { name: `${file}; also under their own paths: ${names.join(", ") || "none"}`, service, async start() {} };
}

function keepSecrets({ headers, env, signIn, routes = [] }: ServerConfig): void {
  keepSecretHeaders({ ...headers, ...env });
  if (typeof signIn === "object" && signIn.clientSecret) keepSecret(signIn.clientSecret);
  routes.forEach(keepSecrets);
}
