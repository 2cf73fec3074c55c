import { andThen } from "../protocol/and-then.js";
import { deriveCall } from "../protocol/call.js";
import { ErrorCode, invalidParams, McpError, quote } from "../protocol/errors.js";
import type { JsonObject } from "../protocol/json.js";
import { changesFor, honouredFilter, RESOURCE_UPDATED } from "../protocol/listen.js";
import type { Call } from "../protocol/service.js";
import type { Awaitable, ListenFilter, Notification, Result } from "../protocol/types.js";
import { parseUriTemplate } from "../server/uri-template.js";
import type { Run } from "../state/admission.js";
import { EVERY_CHANGE } from "../state/shared-listens.js";
import { unknownSubject } from "./access.js";
import { filterOf, joinListens, type Part, taskIdsOf } from "./listens.js";
import type { Member, MemberSettings } from "./member.js";
import { mergedDiscovery, mergedList, Survey } from "./merged-lists.js";
import { kindOfList, qualifyResult, qualifyUri, subjectOf, unqualify, unqualifyUri, withSubject } from "./names.js";
import { isAboutTask } from "./router.js";

/** All the servers of one configuration as one. */
export class Merge {
  readonly members: readonly Member[];
  readonly #byName: ReadonlyMap<string | undefined, Member>;
  readonly #settings: MemberSettings;
  readonly #listWatchers = new Set<() => void>();

  constructor(members: readonly Member[], settings: MemberSettings) {
    this.members = members;
    this.#byName = new Map(members.map((member) => [member.name, member]));
    this.#settings = settings;
  }

  get(name: string | undefined): Member | undefined {
    return this.#byName.get(name);
  }

  prepare(call: Call): Awaitable<Run> {
    const subject = subjectOf(call);
    if (subject) {
      const { kind, name } = subject;
      const owned = kind === "resources" ? unqualifyUri(name) : unqualify(name);
      const member = this.get(owned?.server);
      if (owned && member) return forward(member, call, withSubject(call, kind, owned.name));
      if (kind === "resources" && typeof name === "string") return this.#prepareByLists(call, name);
      throw unknownSubject(kind, name);
    }
    if (kindOfList(call.method)) return () => mergedList(call, this.members, this.#settings);
    if (call.method === "server/discover") return () => mergedDiscovery(call, this.members, this.#settings);
    if (!isAboutTask(call)) {
      const message = `Method not found: ${quote(call.method)}. A server's own methods are under its own path`;
      throw new McpError(ErrorCode.MethodNotFound, message);
    }
    const task = unqualify(call.params.taskId);
    const member = this.get(task?.server);
    if (!task || !member) throw invalidParams(`Unknown task: ${quote(call.params.taskId)}`);
    return forward(member, call, { ...call.params, taskId: task.name });
  }

  async listen(call: Call): Promise<Result> {
    const { resourceSubscriptions = [], ...lists } = honouredFilter(call.params, EVERY_CHANGE);
    const members = this.members.filter(({ access }) => access.admits(call));
    const watched = await this.#resolveUris(call, resourceSubscriptions);
    const tasks = taskIdsOf(call).filter((id) => this.get(unqualify(id)?.server)?.access.admits(call));
    const parts = members.map((member) => partFor(member, call, lists, watched.get(member) ?? new Map(), tasks));
    const uris = [...watched.values()].flatMap((aliases) => [...aliases.values()].flat());

    let isAcknowledged = false;
    const notify: Call["notify"] = (message) => {
      isAcknowledged = true;
      return call.notify(message);
    };
    const onListsChanged = () => {
      if (isAcknowledged) for (const change of changesFor(lists)) void call.notify(change);
    };
    this.#listWatchers.add(onListsChanged);
    try {
      const { listWaitMs } = this.#settings.limits;
      return await joinListens(deriveCall(call, { notify }), filterOf(lists, uris, tasks), parts, listWaitMs);
    } finally {
      this.#listWatchers.delete(onListsChanged);
    }
  }

  announceLists(): void {
    for (const onListsChanged of this.#listWatchers) onListsChanged();
  }

  /** For each server, its own URIs and what the caller calls them. */
  async #resolveUris(call: Call, uris: string[]): Promise<Map<Member, Map<string, string[]>>> {
    const isQualified = (uri: string) => this.get(unqualifyUri(uri)?.server) !== undefined;
    const ownersOf = uris.every(isQualified) ? undefined : await this.#readOwners(call);
    const watched = new Map<Member, Map<string, string[]>>();
    for (const uri of uris) {
      const owned = isQualified(uri) ? unqualifyUri(uri) : undefined;
      const [member, rival] = owned ? [this.get(owned.server)] : (ownersOf?.(uri) ?? []);
      const own = owned?.name ?? uri;
      if (!member?.access.admits(call) || rival || !member.access.shows("resources", own, call)) continue;
      const aliases = watched.get(member) ?? new Map<string, string[]>();
      watched.set(member, aliases.set(own, [...(aliases.get(own) ?? []), uri]));
    }
    return watched;
  }

  /** A server's own URI, such as one from a tool's text, will do if no other server offers it. */
  async #prepareByLists(call: Call, uri: string): Promise<Run> {
    const [member, ...rivals] = (await this.#readOwners(call))(uri);
    if (!member) throw unknownSubject("resources", uri);
    if (rivals.length === 0) return member.prepare(call);
    const choices = [member, ...rivals].map(({ name }) => quote(qualifyUri(name, uri)));
    throw invalidParams(`Several servers offer this resource; use one of ${choices.join(", ")}`, { uri });
  }

  async #readOwners(call: Call): Promise<(uri: string) => Member[]> {
    const read = (method: string) => {
      const listing = deriveCall(call, { method, params: { _meta: call.params._meta }, notify() {} });
      return new Survey(listing, this.#settings).list(this.members);
    };
    const [resources, templates] = await Promise.all([read("resources/list"), read("resources/templates/list")]);
    const offers = [
      ...resources.map(({ member, items }) => {
        const uris = new Set(items.map(({ uri }) => uri));
        return { member, has: (uri: string) => uris.has(uri) };
      }),
      ...templates.flatMap(({ member, items }) => items.map((item) => ({ member, has: matcherOf(item) }))),
    ];
    return (uri) => [...new Set(offers.filter(({ has }) => has(uri)).map(({ member }) => member))];
  }
}

function forward(member: Member, call: Call, params: JsonObject): Awaitable<Run> {
  const finish = (result: Result) => qualifyResult(member.name, result);
  return andThen(member.prepare(deriveCall(call, { params })), (run) => () => run().then(finish));
}

function partFor(
  member: Member,
  call: Call,
  lists: ListenFilter,
  aliases: Map<string, string[]>,
  tasks: string[],
): Part {
  const ownTasks = tasks.map(unqualify).flatMap((task) => (task?.server === member.name ? task.name : []));
  return {
    listen: (part) => member.listen(part),
    filter: filterOf(lists, [...aliases.keys()], ownTasks),
    isOut: member.upstream.availability.isOut(call),
    translate({ method, params }): Notification[] {
      if (method !== RESOURCE_UPDATED) return [{ method, params: params && qualifyResult(member.name, params) }];
      return (aliases.get(params?.uri as string) ?? []).map((uri) => ({ method, params: { ...params, uri } }));
    },
  };
}

/** Completion names a template by its text, and a read by what it expands to. */
function matcherOf({ uriTemplate }: JsonObject): (uri: string) => boolean {
  try {
    const template = parseUriTemplate(uriTemplate as string);
    return (uri) => uri === uriTemplate || template.match(uri) !== undefined;
  } catch {
    return (uri) => uri === uriTemplate;
  }
}
