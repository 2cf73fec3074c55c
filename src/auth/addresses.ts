/** How far inside a network a host is. A server may send us outward, never further in. */
export const Reach = { Public: 0, Private: 1, Loopback: 2 } as const;

const IPV4 = /^(\d+)\.(\d+)\.\d+\.\d+$/;
/** IPv6 forms that carry an IPv4 address in their last 32 bits: mapped, compatible and NAT64. */
const CARRIES_IPV4 = /^\[(?:::ffff:|::|64:ff9b::)([\da-f]{1,4}):[\da-f]{1,4}\]$/;
/** Unique-local, link-local, site-local and multicast. */
const PRIVATE_IPV6 = /^\[f[c-f][\da-f]{2}:/;

/** Judges a host by its spelling alone. `hostname` is a `URL`'s, which has one spelling for each address. */
export function reachOf(hostname: string): number {
  if (/(^|\.)localhost\.?$/.test(hostname) || hostname === "[::1]" || hostname === "[::]") return Reach.Loopback;
  const dotted = IPV4.exec(hostname);
  if (dotted) return reachOfIpv4(Number(dotted[1]), Number(dotted[2]));
  const carried = CARRIES_IPV4.exec(hostname)?.[1];
  if (carried) return reachOfIpv4(Number.parseInt(carried, 16) >> 8, Number.parseInt(carried, 16) & 0xff);
  return PRIVATE_IPV6.test(hostname) ? Reach.Private : Reach.Public;
}

function reachOfIpv4(first: number, second: number): number {
  if (first === 127 || first === 0) return Reach.Loopback;
  const isPrivate =
    first === 10 ||
    first >= 224 ||
    (first === 100 && second >= 64 && second < 128) ||
    (first === 169 && second === 254) ||
    (first === 172 && second >= 16 && second < 32) ||
    (first === 192 && second === 168);
  return isPrivate ? Reach.Private : Reach.Public;
}

export function isLoopback(url: URL): boolean {
  return reachOf(url.hostname) === Reach.Loopback;
}

/** The URL, if the text is an http or https one without a user name or password. */
export function webUrl(text: unknown): URL | undefined {
  if (typeof text !== "string" || !URL.canParse(text)) return undefined;
  const url = new URL(text);
  return /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
}

/** The URL, if the text is an https one, or an http one on loopback. */
export function secureUrl(text: unknown): URL | undefined {
  const url = webUrl(text);
  return url && (url.protocol === "https:" || isLoopback(url)) ? url : undefined;
}

export function withoutSlash(text: string): string {
  return text.endsWith("/") ? text.slice(0, -1) : text;
}

/** A URL fit to store or show: its query may hold a secret. */
export function withoutQuery(url: URL): string {
  return url.origin + withoutSlash(url.pathname);
}
