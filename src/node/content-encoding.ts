import type { Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { ErrorCode, McpError, quote } from "../protocol/errors.js";
import type { HttpResponse } from "../remote/sender.js";

const DECODERS = new Map<string, () => Transform>([
  ["br", createBrotliDecompress],
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
]);

/** The response without its content encoding. We ask for none, but some CDNs compress whatever was asked. */
export function decoded(response: HttpResponse): HttpResponse {
  const { "content-encoding": encoding = "identity", "content-length": _length, ...headers } = response.headers;
  const name = encoding.trim().toLowerCase();
  if (name === "identity" || name === "") return response;
  const undecodable = (cause?: unknown) =>
    new McpError(ErrorCode.BadReply, `The reply's content encoding ${quote(encoding)} could not be decoded`, { cause });
  let isDiscarded = false;
  let decoder: Transform | undefined;

  function discard(): void {
    isDiscarded = true;
    response.discard();
    decoder?.destroy();
  }

  async function* inflate(): AsyncGenerator<Uint8Array> {
    const stream = DECODERS.get(name)?.();
    if (!stream) throw undecodable();
    decoder = stream;
    let broken: unknown;
    response
      .read((chunk) => new Promise((resolve) => stream.write(chunk, () => resolve())))
      .then(
        () => stream.end(),
        (error) => {
          broken = error;
          stream.destroy();
        },
      );
    try {
      yield* stream;
    } catch (cause) {
      if (!isDiscarded) throw broken ?? undecodable(cause);
    }
  }

  return {
    status: response.status,
    headers,
    discard,
    async read(onChunk) {
      try {
        for await (const chunk of inflate()) await onChunk(chunk);
      } finally {
        discard();
      }
    },
  };
}
