// `millrace inspect`: a client that the page drives. The target is fixed by the command line, never by a request.
import { once } from "node:events";
import type { ServerResponse } from "node:http";
import type { CallOptions, Client, Content, ElicitResult, ResourceContents, Result } from "../client.js";
import { Exit } from "./failure.js";
import { isObject, parseJson } from "./input.js";
import { type Action, readCatalog, textOf, toFormField, typeWords } from "./inspect-catalog.js";
import { toLine } from "./inspect-history.js";
import { shortened } from "./inspect-messages.js";
import { type Inspector, startInspector } from "./inspect-server.js";
import type { InspectorFlags, Part, Question, Step, Words } from "./inspect-types.js";
import type { Invocation } from "./invocation.js";
import { type Field, fieldsOf, promptFields } from "./schema.js";
import { type ClientFlags, withClient } from "./session.js";
import { describeTarget, resolveTarget } from "./target.js";

const REPLY_FIELDS = promptFields({ name: "", arguments: [{ name: "reply", required: true }] });

interface Answer {
  readonly handle: string;
  readonly action: ElicitResult["action"];
  readonly words: Words;
}

export async function run(invocation: Invocation<ClientFlags & InspectorFlags>): Promise<number> {
  invocation.signal.throwIfAborted();
  const stopped = once(invocation.signal, "abort");
  const { target } = await resolveTarget(invocation);
  const inspector = await startInspector(invocation.flags);
  async function serve(client: Client): Promise<void> {
    addRoutes(inspector, client);
    await inspector.show(describeTarget(target));
    await stopped;
  }
  await withClient(target, invocation, serve, inspector.onTraffic);
  return Exit.Success;
}

function addRoutes({ routes, history }: Inspector, client: Client): void {
  let actions = new Map<string, Action>();
  const questions = new Map<string, (answer: Answer) => void>();
  let isFollowing = false;

  async function followChanges(): Promise<void> {
    const filter = { toolsListChanged: true, resourcesListChanged: true, promptsListChanged: true };
    for await (const _change of client.listen(filter)) history.announce({ hasListChanged: true });
  }

  routes.set("/catalog", async (_body, response) => {
    const read = await readCatalog(client);
    actions = read.actions;
    response.write(toLine(read.catalog));
    // A server that announces nothing can still be refreshed by hand.
    if (!isFollowing) followChanges().catch(() => {});
    isFollowing = true;
  });

  routes.set("/call", async ({ handle, words, json }: { handle: string; words: Words; json?: string }, response) => {
    const action = actions.get(handle);
    if (!action) throw new Error("The server no longer lists this");
    const more = json?.trim() ? parseJson(json, "The JSON") : {};
    if (!isObject(more)) throw new Error('The JSON must be an object, such as {"name": "value"}');
    const result = await action.run({ ...more, ...typeWords(words, action.fields) }, callOptions(response));
    const step: Step = {
      result: { parts: partsOf(result), isError: result.isError === true, json: shortened(JSON.stringify(result)) },
    };
    response.write(toLine(step));
  });

  routes.set("/answer", (answer: Answer) => questions.get(answer.handle)?.(answer));

  /** Streams a call's steps to the page, which cancels the call by leaving. */
  function callOptions(response: ServerResponse): CallOptions {
    const stop = new AbortController();
    const { signal } = stop;
    response.on("close", () => stop.abort());
    // A page that is behind misses some progress, as any slow reader does.
    const report = (step: Step) => void (response.writableNeedDrain || response.write(toLine(step)));

    function ask(shown: Pick<Question, "message" | "link" | "parts">, fields: readonly Field[]) {
      const handle = crypto.randomUUID();
      // A link that the server wants visited must stay whole.
      response.write(toLine({ question: { ...shown, handle, fields: fields.map(toFormField) } }, shown.link));
      return new Promise<ElicitResult>((resolve) => {
        questions.set(handle, ({ action, words }) => {
          resolve({ action, content: action === "accept" && !shown.link ? typeWords(words, fields) : undefined });
        });
        signal.addEventListener("abort", () => resolve({ action: "cancel" }));
      }).finally(() => questions.delete(handle));
    }

    return {
      signal,
      logLevel: "debug",
      onProgress: (progress) => report({ progress }),
      onLog: ({ level, data }) => report({ log: shortened(`${level}: ${textOf(data)}`) }),
      onElicit(request) {
        const message = textOf(request.message) ?? "";
        if (request.mode === "url") return ask({ message, link: String(request.url) }, []);
        return ask({ message }, fieldsOf(request.requestedSchema));
      },
      async onSample({ systemPrompt, messages }) {
        const system = systemPrompt ? [{ role: "system", content: { type: "text", text: systemPrompt } }] : [];
        const parts = partsOf({ messages: [...system, ...messages] });
        const { content } = await ask({ message: "What would a model reply?", parts }, REPLY_FIELDS);
        if (!content) throw new Error("You declined to reply for a model");
        const text = String(content.reply);
        return { role: "assistant", content: { type: "text", text }, model: "millrace-user", stopReason: "endTurn" };
      },
    };
  }
}

/** The contents of a tool's result, a resource or a conversation, in one shape. */
function partsOf({ content, contents, messages }: Result): Part[] {
  const each = <T>(list: unknown) => [list].flat().filter(isObject) as T[];
  return [
    ...each<Content>(content).map((content) => ({ content })),
    ...each<ResourceContents>(contents).map((resource) => ({ content: { type: "resource", resource } as const })),
    ...each<Part>(messages).flatMap(({ role, content }) =>
      each<Content>(content).map((content) => ({ role, content })),
    ),
  ];
}
