// Thousands of listen streams on plain sockets, which cost this process far less than an HTTP client would.
import { connect } from "node:net";
import { NOTE } from "../programs/fixture.js";
import { modernRequest } from "./wire.js";

const AT_ONCE = 250;
const PATIENCE_MS = 30_000;
const ACKNOWLEDGED = "notifications/subscriptions/acknowledged";
const UPDATED = "notifications/resources/updated";

/** Opens `count` streams that watch the note, and waits until each is acknowledged. */
export async function openListeners(url, count) {
  const { hostname, host, port, pathname } = new URL(url);
  const { headers, body } = modernRequest("subscriptions/listen", { notifications: { resourceSubscriptions: [NOTE] } });
  const lines = Object.entries({ Host: host, ...headers, "Content-Length": body.length }).map((pair) =>
    pair.join(": "),
  );
  const request = [`POST ${pathname} HTTP/1.1`, ...lines, "", body].join("\r\n");
  const sockets = [];
  let awaited;
  let failure;

  function fail(error) {
    failure ??= error;
    awaited?.reject(failure);
  }

  function open() {
    const socket = connect(Number(port), hostname).setEncoding("latin1");
    let unread = "";
    let heardFor;
    socket.on("data", (text) => {
      if (text.startsWith("HTTP/") && !text.startsWith("HTTP/1.1 200")) fail(new Error(`Refused: ${text}`));
      unread += text;
      if (heardFor === awaited || !unread.includes(awaited.method) || !unread.includes(NOTE)) return;
      unread = "";
      heardFor = awaited;
      if (--awaited.missing === 0) awaited.resolve();
    });
    socket.on("error", fail).on("end", () => fail(new Error("A listen stream ended")));
    socket.write(request);
    sockets.push(socket);
  }

  /** Resolves when this many different streams have had the notification. */
  function expect(method, missing) {
    let timer;
    return new Promise((resolve, reject) => {
      if (failure) throw failure;
      awaited = { method, missing, resolve, reject };
      timer = setTimeout(() => fail(new Error(`${awaited.missing} streams never had ${method}`)), PATIENCE_MS);
    }).finally(() => clearTimeout(timer));
  }

  // A reset leaves no port in TIME_WAIT, of which the next round would run short.
  const close = () => {
    for (const socket of sockets) socket.resetAndDestroy();
  };

  try {
    while (sockets.length < count) {
      const batch = Math.min(AT_ONCE, count - sockets.length);
      const acknowledged = expect(ACKNOWLEDGED, batch);
      for (let index = 0; index < batch; index++) open();
      await acknowledged;
    }
  } catch (error) {
    close();
    throw error;
  }
  return { nextUpdate: () => expect(UPDATED, count), close };
}
