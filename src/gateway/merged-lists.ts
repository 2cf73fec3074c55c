// Discovery and the four lists over every server. One that fails or is slow is left out, and holds up nothing.
import { cancellationOf, deriveCall } from "../protocol/call.js";
import { ErrorCode, invalidParams, McpError, messageOf, quote } from "../protocol/errors.js";
import { isObject, type JsonObject } from "../protocol/json.js";
import { collectPages, type ListMethod, PAGED_LISTS } from "../protocol/pages.js";
import type { Call } from "../protocol/service.js";
import type { CacheHints, DiscoverResult, Result } from "../protocol/types.js";
import { Meta, MILLRACE, MODERN_VERSIONS } from "../protocol/versions.js";
import { EVERY_CHANGE } from "../state/shared-listens.js";
import { isTimeout } from "./availability.js";
import type { Member, MemberSettings } from "./member.js";
import { qualifyItem } from "./names.js";

/** Many clients read only the first page, so each server's pages are joined until they hold this many items. */
const ITEMS_PER_SERVER = 1000;
const META = { [Meta.serverInfo]: MILLRACE };

/** One server's share of a merged page. */
interface Share {
  readonly member: Member;
  readonly items: JsonObject[];
  readonly nextCursor: string | undefined;
}

/** Asks the servers for one merged call, and keeps the hints that the answer may carry. */
export class Survey {
  readonly #call: Call;
  readonly #settings: MemberSettings;
  #ttlMs = Number.POSITIVE_INFINITY;
  #isPublic = true;

  constructor(call: Call, settings: MemberSettings) {
    this.#call = call;
    this.#settings = settings;
  }

  /** As fresh and as public as the least of its parts. */
  get hints(): CacheHints {
    return { ttlMs: Number.isFinite(this.#ttlMs) ? this.#ttlMs : 0, cacheScope: this.#isPublic ? "public" : "private" };
  }

  async list(members: readonly Member[], cursors?: ReadonlyMap<string, string>): Promise<Share[]> {
    const method = this.#call.method as ListMethod;
    return this.each(members, async (member, ask) => {
      const start = cursors?.get(member.name);
      let count = 0;
      let nextCursor: string | undefined;
      const readPage = async ({ cursor = start }: { cursor?: string }) => {
        const page = await ask({ cursor });
        const listed = page[PAGED_LISTS[method].field];
        count += Array.isArray(listed) ? listed.length : 0;
        const advances = typeof page.nextCursor === "string" && page.nextCursor !== cursor;
        if (advances && count < ITEMS_PER_SERVER) return page;
        if (advances) nextCursor = page.nextCursor as string;
        return { ...page, nextCursor: undefined };
      };
      const items = await collectPages<JsonObject>(method, readPage, this.#settings.limits.maxListPages);
      return { member, items, nextCursor };
    });
  }

  /** What each server gives, in their order, without those that give nothing. */
  async each<T>(
    members: readonly Member[],
    work: (member: Member, ask: (params?: JsonObject) => Promise<Result>) => Promise<T>,
  ): Promise<T[]> {
    const call = this.#call;
    const shareOf = async (member: Member): Promise<T[]> => {
      const { availability } = member.upstream;
      if (!member.access.admits(call) || availability.isOut(call)) return this.#leaveOut();
      try {
        const share = await availability.inTime(cancellationOf(call), (cancellation) =>
          work(member, async (params) => {
            const run = await member.prepare(deriveCall(call, { params: { ...call.params, ...params } }, cancellation));
            return this.#note(await run());
          }),
        );
        return [share];
      } catch (error) {
        return this.#excuse(member, error);
      }
    };
    return (await Promise.all(members.map(shareOf))).flat();
  }

  #note(result: Result): Result {
    this.#ttlMs = Math.min(this.#ttlMs, Math.max(Number(result.ttlMs) || 0, 0));
    this.#isPublic &&= result.cacheScope === "public";
    return result;
  }

  #leaveOut(): [] {
    this.#note({});
    return [];
  }

  #excuse({ name, upstream }: Member, error: unknown): [] {
    const call = this.#call;
    const { code, fromPeer } = error instanceof McpError ? error : ({} as Partial<McpError>);
    if (code === ErrorCode.MethodNotFound) return [];
    const isBadCursor = code === ErrorCode.InvalidParams && call.params.cursor != null;
    if (cancellationOf(call).aborted || isBadCursor || (code === ErrorCode.RateLimited && !fromPeer)) throw error;
    const problem = messageOf(error);
    if (isTimeout(error) && call.params.cursor == null) upstream.availability.report(call, problem);
    else this.#settings.logger.warn({ server: name, method: call.method, problem }, "A server was left out of a list");
    return this.#leaveOut();
  }
}

/** The cursor holds those of the servers that have more, so any replica can go on from it. */
export async function mergedList(call: Call, members: readonly Member[], settings: MemberSettings): Promise<Result> {
  const method = call.method as ListMethod;
  const cursors = parseCursor(call.params.cursor);
  const survey = new Survey(call, settings);
  const shares = await survey.list(cursors ? members.filter(({ name }) => cursors.has(name)) : members, cursors);
  const items = shares.flatMap(({ member, items }) => items.map((item) => qualifyItem(member.name, method, item)));
  const more = shares.flatMap(({ member, nextCursor }) =>
    nextCursor === undefined ? [] : [[member.name, nextCursor]],
  );
  const nextCursor = more.length > 0 ? JSON.stringify(more) : undefined;
  return { resultType: "complete", [PAGED_LISTS[method].field]: items, nextCursor, ...survey.hints, _meta: META };
}

function parseCursor(cursor: unknown): Map<string, string> | undefined {
  if (cursor == null) return undefined;
  try {
    const cursors = new Map<string, string>(JSON.parse(cursor as string));
    if (cursors.size > 0 && [...cursors.values()].every((value) => typeof value === "string")) return cursors;
  } catch {
    // It is not one of ours.
  }
  throw invalidParams(`Unknown cursor ${quote(cursor)}`);
}

export async function mergedDiscovery(
  call: Call,
  members: readonly Member[],
  settings: MemberSettings,
): Promise<Result> {
  const survey = new Survey(call, settings);
  const found = await survey.each(members, async ({ name }, ask) => ({
    name,
    result: (await ask()) as DiscoverResult,
  }));
  const union = (field: "extensions" | "experimental") => {
    const offered = found.map(({ result }) => result.capabilities?.[field]).filter(isObject);
    return offered.length > 0 ? { [field]: Object.assign({}, ...offered) } : undefined;
  };
  const guides = found
    .filter(({ result }) => typeof result.instructions === "string" && result.instructions)
    .map(({ name, result }) => `## ${name} (its tools and prompts are named ${name}__*)\n\n${result.instructions}`);
  const visible = members.filter(({ access }) => access.admits(call));
  const states = Object.fromEntries(visible.map(({ name, upstream }) => [name, upstream.availability.health.state]));
  return {
    resultType: "complete",
    supportedVersions: MODERN_VERSIONS,
    // Servers come and go, and a legacy caller asks only once, so every core feature is always offered.
    capabilities: { ...EVERY_CHANGE, completions: {}, logging: {}, ...union("extensions"), ...union("experimental") },
    instructions: guides.join("\n\n") || undefined,
    ...survey.hints,
    _meta: { ...META, "millrace/servers": states },
  };
}
