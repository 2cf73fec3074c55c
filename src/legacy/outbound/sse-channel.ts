// HTTP+SSE of 2024-11-05, from the client's side: one stream in, and POSTs out to the address that it names.
import { Cancellation } from "../../protocol/cancellation.js";
import { messageOf, quote } from "../../protocol/errors.js";
import type { Link } from "../../remote/link.js";
import { badReply, httpError, mediaType, readEvents } from "../../remote/replies.js";
import type { Channel, Inbox } from "./channel.js";
import { deliver, isSessionLost, SESSION_LOST } from "./http-posts.js";
import { failUnreadable, receiveText } from "./incoming.js";
import type { Surroundings } from "./session.js";

/** The event comes first and at once. A stream that starts otherwise belongs to another transport. */
const ENDPOINT_MS = 10_000;
const POST_HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };

export class SseChannel implements Channel {
  readonly #link: Link;
  readonly #inbox: Inbox;
  readonly #context: Surroundings;
  readonly #lifetime = new Cancellation();
  readonly #endpoint: Promise<URL>;
  #posts = 0;
  #isLost = false;

  constructor(link: Link, inbox: Inbox, context: Surroundings) {
    this.#link = link;
    this.#inbox = inbox;
    this.#context = context;
    this.#endpoint = new Promise((resolve, reject) => this.#read(resolve).catch(reject));
    this.#endpoint.catch(() => {});
  }

  async send(body: string, id?: number): Promise<unknown> {
    let url: URL | undefined;
    this.#posts++;
    try {
      url = await this.#endpoint;
      // Some servers answer the POST only once they have run it.
      const request = { url, method: "POST", headers: POST_HEADERS, body } as const;
      await deliver(this.#link.send, request, this.#context.limits.totalTimeoutMs, this.#lifetime);
      return undefined;
    } catch (error) {
      if (url && isSessionLost(error)) {
        this.#isLost = true;
        this.#inbox.lose(SESSION_LOST, id);
      } else if (id !== undefined) this.#inbox.fail(id, error);
      return error;
    } finally {
      // Each POST that is refused can be sent again. Once they all have been, no answer will come to the others.
      if (--this.#posts === 0 && this.#isLost) this.#inbox.end(SESSION_LOST);
    }
  }

  async close(): Promise<void> {
    this.#lifetime.abort();
  }

  /** Rejects only if the stream ends before it has named its endpoint. */
  async #read(onEndpoint: (url: URL) => void): Promise<void> {
    const { url, send } = this.#link;
    const { maxMessageBytes } = this.#context.limits;
    const response = await send({
      url,
      method: "GET",
      headers: { accept: "text/event-stream" },
      cancellation: this.#lifetime,
    });
    if (response.status >= 300) throw await httpError(response);
    const timer = setTimeout(() => response.discard(), mediaType(response) === "text/event-stream" ? ENDPOINT_MS : 0);
    let isOpen = false;
    let reason = "The server ended its event stream";
    try {
      await readEvents(response, maxMessageBytes, {
        onOversized: (data, error) => this.#reject(data, error),
        onEvent: ({ event = "message", data }) => {
          if (event === "endpoint" && !isOpen) {
            onEndpoint(endpointOf(data.trim(), url));
            clearTimeout(timer);
            isOpen = true;
          } else if (event === "message" && data.trim() !== "") this.#receive(data);
        },
      });
    } catch (error) {
      if (!isOpen) throw error;
      reason = `The server's event stream broke (${messageOf(error)})`;
    } finally {
      clearTimeout(timer);
    }
    if (!isOpen) throw badReply('sent no "endpoint" event', response.status);
    this.#inbox.end(reason);
  }

  #receive(data: string): void {
    try {
      void receiveText(this.#inbox, data, this.#context.limits);
    } catch (error) {
      this.#reject(data, error);
    }
  }

  #reject(data: string, error: unknown): void {
    if (!failUnreadable(this.#inbox, data, data, error)) this.#context.logger.warn({}, messageOf(error));
  }
}

/** Our headers and credentials would follow it, so it must stay on the server's origin. */
function endpointOf(address: string, base: URL): URL {
  const url = URL.canParse(address, base) ? new URL(address, base) : undefined;
  if (url?.origin === base.origin) return url;
  throw badReply(`named an endpoint on another origin, ${quote(url?.origin ?? address)}, which was refused`);
}
