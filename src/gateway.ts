// mcp-millrace/gateway: many servers as one Service.
export type { GatewayConfig, ServerConfig } from "./gateway/config.js";
export { type ReadConfigOptions, readConfig } from "./node/config-file.js";
