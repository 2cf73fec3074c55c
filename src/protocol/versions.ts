export const MODERN_VERSION = "2026-07-28";

/** The revisions without `initialize` that we speak, newest first. */
export const MODERN_VERSIONS: readonly string[] = [MODERN_VERSION];

/** The revisions that start with `initialize`, newest first. Revisions are dates, so they compare as strings. */
export const LEGACY_VERSIONS: readonly string[] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/** The `_meta` keys that the specification reserves. */
export const Meta = {
  version: "io.modelcontextprotocol/protocolVersion",
  clientInfo: "io.modelcontextprotocol/clientInfo",
  clientCapabilities: "io.modelcontextprotocol/clientCapabilities",
  logLevel: "io.modelcontextprotocol/logLevel",
  serverInfo: "io.modelcontextprotocol/serverInfo",
  subscriptionId: "io.modelcontextprotocol/subscriptionId",
} as const;

/** How Millrace names itself to peers. A test holds the version to the package's. */
export const MILLRACE = { name: "mcp-millrace", version: "0.1.0" } as const;
