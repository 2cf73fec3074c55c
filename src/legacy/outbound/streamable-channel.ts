// Streamable HTTP of 2025-03-26 to 2025-11-25, from the client's side.
import { Cancellation } from "../../protocol/cancellation.js";
import { McpError, messageOf } from "../../protocol/errors.js";
import type { Link } from "../../remote/link.js";
import { badReply, httpError, mediaType, readEvents, readText } from "../../remote/replies.js";
import type { HttpResponse } from "../../remote/sender.js";
import { delay } from "../../state/delay.js";
import type { Channel, Inbox } from "./channel.js";
import { deliver, isBreak, isSessionLost, SESSION_LOST } from "./http-posts.js";
import { receiveText } from "./incoming.js";
import { outcomeUnknown } from "./peer.js";
import type { Surroundings } from "./session.js";
import { saysNothing } from "./verdict.js";
import { atMost, BRIEF_MS, backOffMs, type Timer } from "./waiting.js";

const SSE = "text/event-stream";
const NOTIFICATION_MS = 30_000;
/** How long a stream may stay open after its response. If it ends by itself, its connection can be used again. */
const LINGER_MS = 250;
/** Attempts in a row to resume a call's stream that may fail before the call does. */
const MAX_RESUME_FAILURES = 3;
const MAX_RETRY_MS = 10 * 60_000;

/** One SSE stream, across the connections that carry it. */
interface Stream {
  /** The request whose response it brings. The GET stream has none. */
  readonly id?: number;
  readonly cancellation: Cancellation;
  lastEventId?: string;
  retryMs?: number;
  /** Connections in a row that ended at once. */
  shortLives: number;
}

export class StreamableChannel implements Channel {
  namesEveryCall = false;
  readonly #link: Link;
  readonly #inbox: Inbox;
  readonly #context: Surroundings;
  readonly #streams = new Map<number, Stream>();
  readonly #lifetime = new Cancellation();
  #headers: Record<string, string> = { accept: `application/json, ${SSE}`, "content-type": "application/json" };
  #sessionId: string | undefined;
  #isInitialized = false;
  #isLost = false;
  #listening: Promise<unknown> | undefined;

  constructor(link: Link, inbox: Inbox, context: Surroundings) {
    this.#link = link;
    this.#inbox = inbox;
    this.#context = context;
  }

  send(body: string, id?: number): Promise<unknown> {
    if (id === undefined) return this.#post(body);
    const stream: Stream = { id, cancellation: new Cancellation(), shortLives: 0 };
    this.#streams.set(id, stream);
    return this.#request(body, id, stream)
      .catch((error) => this.#inbox.fail(id, error))
      .then(() => this.#streams.delete(id));
  }

  abandon(id: number): void {
    this.#streams.get(id)?.cancellation.abort();
  }

  useVersion(version: string): void {
    this.#isInitialized = true;
    this.#headers = { ...this.#headers, "mcp-protocol-version": version };
    if (this.#sessionId) this.#headers["mcp-session-id"] = this.#sessionId;
  }

  listen(): Promise<unknown> {
    this.#listening ??= atMost(
      BRIEF_MS,
      new Promise<void>((opened) => this.#keepListening(opened).then(opened, opened)),
    );
    return this.#listening;
  }

  async close(): Promise<void> {
    this.#lifetime.abort();
    for (const { cancellation } of this.#streams.values()) cancellation.abort();
    if (this.#isLost || !this.#headers["mcp-session-id"]) return;
    const { "content-type": _type, ...headers } = this.#headers;
    const goodbye = deliver(this.#link.send, { url: this.#link.url, method: "DELETE", headers }, 2 * BRIEF_MS);
    await atMost(2 * BRIEF_MS, goodbye);
  }

  async #post(body: string): Promise<unknown> {
    const { url, send } = this.#link;
    try {
      await deliver(send, { url, method: "POST", headers: this.#headers, body }, NOTIFICATION_MS, this.#lifetime);
      return undefined;
    } catch (error) {
      if (!this.#noteLoss(error)) this.#context.logger.debug({ reason: messageOf(error) }, "A message was not taken");
      return error;
    }
  }

  async #request(body: string, id: number, stream: Stream): Promise<void> {
    const { url, send } = this.#link;
    const { limits } = this.#context;
    const { cancellation } = stream;
    const response = await send({ url, method: "POST", headers: this.#headers, body, cancellation });
    if (response.status >= 300) {
      const error = await httpError(response);
      if (this.#noteLoss(error, id)) return;
      throw error;
    }
    if (!this.#isInitialized) this.#sessionId = response.headers["mcp-session-id"];
    if (mediaType(response) === SSE) return this.#follow(response, id, stream);
    const text = await readText(response, limits.maxMessageBytes);
    if (/^\s*[{[]/.test(text)) void receiveText(this.#inbox, text, limits, id);
    if (this.#inbox.isPending(id)) throw badReply(`answered HTTP ${response.status} with no response`, response.status);
  }

  /** Reads a request's stream until its response has come, resuming it for as long as the server lets us. */
  async #follow(response: HttpResponse, id: number, stream: Stream): Promise<void> {
    await this.#read(response, stream);
    for (let failures = 0; this.#inbox.isPending(id); ) {
      if (!stream.lastEventId) throw outcomeUnknown("The server ended the stream without an answer");
      await this.#pause(stream);
      const resumed = await this.#get(stream).catch((error) => {
        if (!this.#noteLoss(error) && isPassing(error) && ++failures < MAX_RESUME_FAILURES) return undefined;
        throw outcomeUnknown(`The stream broke and could not be resumed (${messageOf(error)})`);
      });
      if (!resumed) continue;
      failures = 0;
      await this.#read(resumed, stream);
    }
  }

  /** Holds the GET stream open for the life of the session, if the server offers one. */
  async #keepListening(opened: () => void): Promise<void> {
    const stream: Stream = { cancellation: this.#lifetime, shortLives: 0 };
    for (let hasWorked = false, isFirst = true; !this.#isLost; isFirst = false) {
      const isResuming = stream.lastEventId !== undefined;
      try {
        const response = await this.#get(stream);
        opened();
        if (!isFirst && !isResuming) this.#inbox.gap();
        hasWorked = true;
        await this.#read(response, stream).catch((error) => {
          // Resuming would bring the event that could not be read again.
          stream.lastEventId = undefined;
          this.#context.logger.debug({ reason: messageOf(error) }, "The server's GET stream could not be read");
        });
      } catch (error) {
        opened();
        // To a first GET, 404 only means that there is no such route.
        if (hasWorked && !isResuming && this.#noteLoss(error)) return;
        if (!isPassing(error)) {
          // A stream that has worked may be refused only for now, as by a proxy while the server restarts.
          this.namesEveryCall = !isResuming && (!hasWorked || saysNothing(error));
          if (this.namesEveryCall) return;
          stream.lastEventId = undefined;
        }
      }
      await this.#pause(stream);
    }
  }

  async #get({ lastEventId, cancellation }: Stream): Promise<HttpResponse> {
    const { "content-type": _type, ...headers } = this.#headers;
    headers.accept = SSE;
    if (lastEventId) headers["last-event-id"] = lastEventId;
    const response = await this.#link.send({ url: this.#link.url, method: "GET", headers, cancellation });
    if (response.status >= 300) throw await httpError(response);
    if (mediaType(response) === SSE) return response;
    response.discard();
    throw badReply("answered GET with something other than an event stream", response.status);
  }

  /** Resolves when the connection ends, cleanly or not. Rejects for what reading again would not mend. */
  async #read(response: HttpResponse, stream: Stream): Promise<void> {
    const { limits } = this.#context;
    const { id } = stream;
    const openedAt = Date.now();
    let linger: Timer | undefined;
    try {
      await readEvents(response, limits.maxMessageBytes, {
        onRetry(delayMs) {
          stream.retryMs = Math.min(delayMs, MAX_RETRY_MS);
        },
        onEvent: ({ id: eventId, event = "message", data }) => {
          if (eventId !== undefined) stream.lastEventId = eventId || undefined;
          if (event !== "message" || data.trim() === "") return;
          const pause = receiveText(this.#inbox, data, limits, id);
          if (id === undefined) return;
          stream.shortLives = 0;
          if (!this.#inbox.isPending(id)) linger ??= setTimeout(() => response.discard(), LINGER_MS);
          return pause;
        },
      });
    } catch (error) {
      if (!isBreak(error)) throw error;
    } finally {
      clearTimeout(linger);
      if (Date.now() - openedAt >= BRIEF_MS) stream.shortLives = 0;
    }
  }

  #pause(stream: Stream): Promise<void> {
    return delay(Math.max(stream.retryMs ?? 0, backOffMs(stream.shortLives++)), stream.cancellation);
  }

  /** Returns whether the error says that the session is gone. */
  #noteLoss(error: unknown, id?: number): boolean {
    if (!this.#headers["mcp-session-id"] || !isSessionLost(error)) return false;
    this.#isLost = true;
    this.#inbox.lose(SESSION_LOST, id);
    return true;
  }
}

/** Whether the same GET may work later. 409 says that the server has yet to notice the end of the last one. */
function isPassing(error: unknown): boolean {
  const status = error instanceof McpError && error.fromPeer ? (error.status ?? 0) : 0;
  return isBreak(error) || status === 409 || status === 429 || (status >= 500 && status !== 501);
}
