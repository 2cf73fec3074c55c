import type { TrafficEvent } from "../client.js";
import { hideHeader, hideSecrets, keepSecretHeaders } from "./secrets.js";
import { note, safeText, stderrStyle } from "./terminal.js";

/** How much of one line is kept. A trace is for reading, and a line may hold a whole image. */
const MAX_LINE = 8192;

type Listener = (event: TrafficEvent) => void;

interface Exchange {
  readonly number: number;
  readonly startedAt: number;
  /** A body's unfinished line, which waits so that a secret cut in two is still found. */
  partial: string;
}

/** `--trace`: an `onTraffic` that prints each line with its exchange's number and the time since that began. */
export function createTrace(next?: Listener): Listener {
  const open = new Map<number, Exchange>();
  let count = 0;

  return (event) => {
    next?.(event);
    const exchange = open.get(event.channel) ?? { number: ++count, startedAt: performance.now(), partial: "" };
    open.set(event.channel, exchange);
    const stamp = `#${exchange.number} ${`+${Math.round(performance.now() - exchange.startedAt)}ms`.padStart(8)}`;

    function show(mark: string, text: string): void {
      // The cut comes last, and the margin lets a secret that straddles it be seen whole.
      const hidden = hideSecrets(text.slice(0, 2 * MAX_LINE));
      const shown = text.length > MAX_LINE ? `${hidden.slice(0, MAX_LINE)}…` : hidden;
      for (const line of safeText(shown).split("\n")) if (line) note(`${stderrStyle("dim", stamp)} ${mark} ${line}`);
    }
    function showHead(mark: string, first: string, headers: Record<string, string>): void {
      show(mark, first);
      for (const [name, value] of Object.entries(headers)) show(mark, `  ${name}: ${hideHeader(name, value)}`);
    }

    if (event.kind === "request") {
      // A server may repeat our token in its reply.
      keepSecretHeaders({ authorization: event.headers.authorization ?? "" });
      showHead(">", `${event.method} ${event.url}`, event.headers);
      show(">", event.body ?? "");
    } else if (event.kind === "response") showHead("<", `HTTP ${event.status}`, event.headers);
    else if (event.kind === "line") show(event.direction === "sent" ? ">" : "<", event.text);
    else if (event.kind === "data") {
      const lines = (exchange.partial + event.text).split(/[\r\n]/);
      exchange.partial = (lines.pop() ?? "").slice(0, 2 * MAX_LINE);
      for (const line of lines) show("<", line);
    } else {
      show("<", exchange.partial);
      show("*", event.error ? `broke: ${event.error}` : "ended");
      open.delete(event.channel);
    }
  };
}
