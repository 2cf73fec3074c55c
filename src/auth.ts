// mcp-millrace/auth: protecting a server, and signing in to one.
export { type CustomAuthOptions, customAuth, type Verifier } from "./auth/protect/custom-auth.js";
export { type IntrospectionAuthOptions, introspectionAuth } from "./auth/protect/introspection-auth.js";
export { type JwtAuthOptions, jwtAuth } from "./auth/protect/jwt-auth.js";
export { type StaticTokens, type TokenAuthOptions, tokenAuth } from "./auth/protect/token-auth.js";
export type { Authenticator } from "./endpoint/authenticator.js";
