// Streams on plain sockets, which are cheap by the thousand and can really stop reading.
import { connect } from "node:net";
import { modern } from "./http.js";

export const note = (name) => `soak://notes/${name}`;
export const listenTo = (uris) => modern("subscriptions/listen", { notifications: { resourceSubscriptions: uris } });

/** Resolves with `{ socket, status, headers, text }` once the reply holds an event or a refusal. */
export function openStream(url, { headers, body }, socketPath) {
  const { hostname, host, port, pathname } = new URL(url);
  const lines = Object.entries({ host, ...headers, "content-length": body.length }).map((pair) => pair.join(": "));
  const socket = connect(socketPath ?? { host: hostname, port }).setEncoding("latin1");
  socket.write([`POST ${pathname} HTTP/1.1`, ...lines, "", body].join("\r\n"));
  return new Promise((resolve, reject) => {
    let text = "";
    socket.on("error", reject).on("close", () => reject(new Error(`A stream closed after: ${text.slice(0, 200)}`)));
    socket.on("data", function read(more) {
      text += more;
      if (!more.includes("}\n\n") && !(more.endsWith("}}") && text.includes('"error"'))) return;
      socket.off("data", read).pause();
      const retryAfter = /^retry-after: (\d+)/im.exec(text)?.[1];
      resolve({ socket, status: Number(text.slice(9, 12)), headers: { "retry-after": retryAfter }, text });
      text = "";
    });
  });
}

/** Opens many, no more at once than a listening socket's backlog takes. */
export async function openStreams(count, open) {
  const streams = [];
  while (streams.length < count) {
    const length = Math.min(250, count - streams.length);
    streams.push(...(await Promise.all(Array.from({ length }, (_, index) => open(streams.length + index)))));
  }
  return streams;
}

export function closeStreams(streams) {
  for (const { socket } of streams) socket.destroy();
}
