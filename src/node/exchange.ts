import type { IncomingMessage, ServerResponse } from "node:http";
import type { RequestHeaders } from "../endpoint/authenticator.js";
import { bodyTooLarge, type Exchange, parsedBodyText, type ReplyHeaders, type Watcher } from "../endpoint/exchange.js";
import { cancelled } from "../protocol/errors.js";

/** How long a refused upload stays connected. Closing on unread bytes resets the socket, and the reply with it. */
const LINGER_MS = 1000;

/** An exchange over `node:http`, with none of the cost of `Request`, `Headers` and web streams. */
export class NodeExchange implements Exchange {
  readonly method: string;
  readonly url: string;
  readonly headers: RequestHeaders;
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #parsedBody: unknown;
  #watcher: Watcher | undefined;
  #leftUnread = false;

  constructor(request: IncomingMessage, response: ServerResponse, url: string, parsedBody?: unknown) {
    this.method = request.method as string;
    this.url = url;
    this.headers = request.headers as RequestHeaders;
    this.#request = request;
    this.#response = response;
    this.#parsedBody = parsedBody;
  }

  isRepeated(name: string): boolean {
    return this.#request.rawHeaders.filter((raw, index) => index % 2 === 0 && raw.toLowerCase() === name).length > 1;
  }

  readBody(maxBytes: number): Promise<Uint8Array | string> {
    return new Promise((resolve, reject) => {
      const request = this.#request;
      const refuse = () => {
        this.#leftUnread = true;
        request.pause();
        reject(bodyTooLarge(maxBytes));
      };
      if (Number(this.headers["content-length"]) > maxBytes) return refuse();
      if (this.#parsedBody !== undefined || request.readableEnded) return resolve(parsedBodyText(this.#parsedBody));
      if (request.destroyed) return reject(cancelled());
      const chunks: Buffer[] = [];
      let size = 0;
      request.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size > maxBytes) refuse();
        else chunks.push(chunk);
      });
      request.on("end", () => {
        resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, size));
        // A stream keeps its request, and would keep these closures and the body with it.
        request.removeAllListeners("data");
        chunks.length = 0;
      });
      request.on("error", () => reject(cancelled("The request body broke off")));
    });
  }

  setHeader(name: string, value: string): void {
    if (!this.#response.headersSent) this.#response.setHeader(name, value);
  }

  send(status: number, headers: ReplyHeaders, body = ""): void {
    const response = this.#response;
    const head = status === 204 ? headers : { "content-length": Buffer.byteLength(body), ...headers };
    if (response.headersSent) response.destroy();
    else if (this.#leftUnread) {
      response.writeHead(status, { ...head, connection: "close" }).write(body);
      setTimeout(() => response.end(), LINGER_MS).unref();
    } else response.writeHead(status, head).end(body);
  }

  open(headers: ReplyHeaders): void {
    this.#response.writeHead(200, headers);
  }

  write(text: string): boolean {
    if (this.#response.write(text)) return true;
    this.#response.once("drain", () => this.#watcher?.onDrain());
    return false;
  }

  end(text?: string): void {
    this.#response.end(text);
  }

  destroy(): void {
    this.#response.destroy();
  }

  watch(watcher: Watcher): void {
    const { socket } = this.#request;
    if (socket.destroyed || this.#response.destroyed) {
      watcher.onClose();
      return;
    }
    this.#watcher = watcher;
    const close = () => {
      if (!this.#watcher) return;
      this.#watcher = undefined;
      watcher.onClose();
    };
    this.#response.on("close", close);
    // A pipelined response has no socket yet, and would not hear of a disconnect.
    if (!this.#response.socket) {
      socket.setMaxListeners(0).on("close", close);
      this.#response.on("socket", () => socket.off("close", close));
    }
  }
}
