import { ErrorCode, McpError } from "../../protocol/errors.js";
import { type Message, type RequestMessage, toMessage } from "../../protocol/messages.js";

/** The messages of one POST or one line, which until 2025-03-26 may be a batch. */
export interface Delivery {
  readonly isBatch: boolean;
  readonly requests: RequestMessage[];
  readonly others: Exclude<Message, RequestMessage>[];
}

export function toDelivery(body: unknown, version: string, maxBatchSize: number): Delivery {
  const isBatch = Array.isArray(body);
  if (isBatch) {
    if (version > "2025-03-26") throw badBatch(`Revision ${version} has no batches`);
    if (body.length === 0) throw badBatch("The batch is empty");
    if (body.length > maxBatchSize)
      throw badBatch(`A batch holds at most ${maxBatchSize} messages (option maxBatchSize)`);
  }
  const delivery: Delivery = { isBatch, requests: [], others: [] };
  for (const value of isBatch ? body : [body]) {
    const message = toMessage(value);
    if (message.kind !== "request") delivery.others.push(message);
    else if (isBatch && message.method === "initialize") throw badBatch("initialize cannot be part of a batch");
    else delivery.requests.push(message);
  }
  return delivery;
}

function badBatch(message: string): McpError {
  return new McpError(ErrorCode.InvalidRequest, message, { status: 400 });
}

/** Gathers the responses to a delivery. */
export class Responses {
  readonly #isBatch: boolean;
  readonly #texts: string[] = [];
  #missing: number;
  #batchBytes = 0;

  constructor({ isBatch, requests }: Delivery) {
    this.#isBatch = isBatch;
    this.#missing = requests.length;
  }

  get isComplete(): boolean {
    return this.#missing === 0;
  }

  /** A small batch can ask for a thousand large results, so their sum is bounded like one message. */
  reserve(json: string, maxBytes: number): void {
    if (!this.#isBatch) return;
    if (this.#batchBytes + json.length > maxBytes) {
      const message = `The call ran, but the batch's results pass ${maxBytes} bytes (option maxMessageBytes)`;
      throw new McpError(ErrorCode.LimitExceeded, message);
    }
    this.#batchBytes += json.length;
  }

  add(json: string | undefined): void {
    this.#missing--;
    if (json !== undefined) this.#texts.push(json);
  }

  /** One response, or a batch's array. Nothing if every request was cancelled. */
  get text(): string | undefined {
    return this.#isBatch && this.#texts.length > 0 ? `[${this.#texts.join(",")}]` : this.#texts[0];
  }

  /** Hands over those gathered so far, to be sent one by one. */
  take(): string[] {
    return this.#texts.splice(0);
  }
}
