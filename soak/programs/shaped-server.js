// A 2026-07-28 server that is not ours. It answers a call with a value of the shape and size that the call names.
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { SHAPES } from "../support/shapes.js";
import { ready, settings } from "./probe.js";

const RESULTS = {
  "server/discover": () => '{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}',
  "tools/list": () => '{"tools":[{"name":"echo","inputSchema":{"type":"object"}}]}',
  "tools/call": ({ arguments: { shape = "one string", bytes = 2, value } }) =>
    `{"content":[{"type":"text","text":"${value}"}],"structuredContent":{"data":${SHAPES[shape](bytes)}}}`,
};

const answer = ({ id, method, params }) => `{"jsonrpc":"2.0","id":${id},"result":${RESULTS[method](params)}}`;

if (settings.framing === "line") {
  for await (const line of createInterface({ input: process.stdin })) {
    const message = JSON.parse(line);
    if (message.id !== undefined) process.stdout.write(`${answer(message)}\n`);
  }
} else {
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const text = answer(await json(request));
    if (settings.framing === "body") response.writeHead(200, { "content-type": "application/json" }).end(text);
    else response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${text}\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  ready(`http://127.0.0.1:${server.address().port}/mcp`);
}
