// From a server's text to its messages, on every channel.
import { messageOf } from "../../protocol/errors.js";
import { parseJson } from "../../protocol/json.js";
import type { JsonLimits } from "../../protocol/limits.js";
import { type Message, toMessage } from "../../protocol/messages.js";
import { badReply } from "../../remote/replies.js";
import type { Inbox } from "./channel.js";

/** A response's id stands before its result or error, or else at its very end. */
const RESPONSE_HEAD =
  /^\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?(?:"id"\s*:\s*(\d+)\s*,\s*)?(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"(?:result|error)"/;
const RESPONSE_TAIL = /"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/;

/** On a shared stream, fails the one request that an overlong or malformed text answers, if its two ends say which. */
export function failUnreadable(inbox: Inbox, head: string, tail: string, error: unknown): boolean {
  const ends = [head.slice(0, 128), tail.slice(-128)] as const;
  const start = RESPONSE_HEAD.exec(ends[0]);
  const id = Number(start?.[1] ?? RESPONSE_TAIL.exec(ends[1])?.[1]);
  if (!start || !ends.join().includes('"jsonrpc"') || !inbox.isPending(id)) return false;
  inbox.fail(id, error);
  return true;
}

/** Hands over one message, or each of a 2025-03-26 batch. Throws `BadReply` for anything else. */
export function receiveText(inbox: Inbox, text: string, limits: JsonLimits, via?: number): Promise<void> | void {
  let messages: Message[];
  try {
    const value = parseJson(text, limits.maxDepth, limits.maxValues);
    messages = Array.isArray(value) ? value.map(toMessage) : [toMessage(value)];
  } catch (error) {
    throw badReply(`sent a reply that cannot be read. ${messageOf(error)}`);
  }
  return messages.map((message) => inbox.receive(message, via)).at(-1);
}
