import type { SignInHost } from "./sign-in/host.js";

/** Without Node there is no file, listener or terminal: the options `store`, `redirectUrl` and `openUrl` stand in. */
export const host: SignInHost = { tell: (text) => console.error(text) };
