import type { Send } from "./sender.js";

/** RFC 6265, section 6.1. Past the count the oldest goes; a longer cookie is ignored. */
const MAX_COOKIES = 50;
const MAX_COOKIE_LENGTH = 4096;
/** A comma that starts the next cookie, unlike the one inside a date. */
const COOKIE_SEPARATOR = /,(?= ?[^\s;,=]{1,256}=)/;

/** Returns an origin's cookies to it, which is how balancers keep a client on one replica. They live in memory only. */
export function withCookies(next: Send, origin: string): Send {
  const jar = new Map<string, { pair: string; expiresAt: number }>();

  function keep(cookie: string): void {
    const [pair = "", ...attributes] = cookie.split(";").map((part) => part.trim());
    const name = pair.slice(0, Math.max(pair.indexOf("="), 0));
    if (!name || pair.length > MAX_COOKIE_LENGTH) return;
    jar.delete(name);
    jar.set(name, { pair, expiresAt: expiryOf(attributes) });
    if (jar.size > MAX_COOKIES) jar.delete(jar.keys().next().value as string);
  }

  function header(own: string | undefined): string {
    const now = Date.now();
    for (const [name, { expiresAt }] of jar) if (expiresAt <= now) jar.delete(name);
    return [own, ...Array.from(jar.values(), ({ pair }) => pair)].filter(Boolean).join("; ");
  }

  return async (request) => {
    if (request.url.origin !== origin) return next(request);
    const cookie = jar.size > 0 && header(request.headers.cookie);
    const response = await next(cookie ? { ...request, headers: { ...request.headers, cookie } } : request);
    response.headers["set-cookie"]?.split(COOKIE_SEPARATOR).forEach(keep);
    return response;
  };
}

function expiryOf(attributes: string[]): number {
  const attribute = (prefix: string) =>
    attributes.find((text) => text.toLowerCase().startsWith(prefix))?.slice(prefix.length) ?? "";
  const times = [Date.now() + Number.parseInt(attribute("max-age="), 10) * 1000, Date.parse(attribute("expires="))];
  return times.find((time) => !Number.isNaN(time)) ?? Number.POSITIVE_INFINITY;
}
