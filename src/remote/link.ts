export { createHttpClient as createLink, type HttpClientOptions as LinkOptions } from "./http-client.js";
