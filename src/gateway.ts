// mcp-millrace/gateway: many servers as one Service.
import { signIn } from "./auth/sign-in/sign-in.js";
import { type RemoteOptions, remote } from "./client.js";
import type { Destination, GatewayConfig } from "./gateway/config.js";
import { type Gateway, type JoinOptions, joinServers } from "./gateway/gateway.js";
import { configure } from "./node/config-source.js";
import { stdio } from "./node/stdio.js";
import { defaultLogger, withFields } from "./protocol/logger.js";
import type { Service } from "./protocol/service.js";

export type { GatewayConfig, ServerConfig } from "./gateway/config.js";
export type { Gateway, ServerStatus } from "./gateway/gateway.js";
export { type ReadConfigOptions, readConfig } from "./node/config-file.js";

/** Those of `remote` are the defaults for every URL and command. Credentials belong to one server, so are not among them. */
export interface GatewayOptions extends JoinOptions, Omit<RemoteOptions, "headers" | "auth" | "protocol"> {}

/** The servers of a configuration, or of a file that is then watched, merged and each under its name. They start now. */
export async function createGateway(config: string | GatewayConfig, options: GatewayOptions = {}): Promise<Gateway> {
  const { logger = defaultLogger } = options;

  function connect({ url, command = "", signIn: grant, ...own }: Destination, server: string): Service {
    const settings = { ...options, ...own, headers: own.headers, logger: withFields(logger, { server }) };
    if (url === undefined) return stdio({ ...settings, command, inheritEnv: false });
    const auth = grant ? signIn({ ...(grant === true ? {} : grant), storedOnly: true }) : undefined;
    return remote(url, { ...settings, auth });
  }

  return configure(joinServers(connect, options), config, logger);
}
