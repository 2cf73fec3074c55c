// The details of an exchange and of a message.
import type { Exchange, Message } from "../cli/inspect-types.js";
import { button, type Child, code, duration, fold, h } from "./dom.js";

/** More messages than this start folded. */
const MAX_OPEN = 6;

export function showStatus({ request, response, endedAt, hasFailed, error }: Exchange): HTMLElement {
  const isBad = hasFailed || (error && !response);
  const plain = endedAt === undefined ? "open" : isBad ? "failed" : request ? "ended" : "ok";
  const tone = isBad ? "error" : endedAt === undefined ? "request" : "result";
  return h(`span.pill.${tone}`, {}, String(response?.status ?? plain));
}

export function messageHeading({ from, kind, title }: Message): Child[] {
  const arrow = h("span.arrow", { title: `From the ${from}` }, from === "client" ? "→" : "←");
  return [arrow, h(`span.pill.${kind}`, {}, kind === "other" ? "text" : kind), h("span.title", {}, title)];
}

/** `chosen` is the one message to unfold. Without it, the exchange shows its HTTP too. */
export function showExchange(exchange: Exchange, messages: readonly Message[], chosen?: Message): HTMLElement {
  const { at, title, request, response, curl, error } = exchange;
  const shown = messages.map((message) => {
    const { carrier, subject, event, text } = message;
    const notes = [!chosen && event, carrier !== subject && "on the GET stream", `+${duration(message.at - at)}`];
    const summary = [...messageHeading(message), h("small", {}, notes.filter(Boolean).join(" · "))];
    const isOpen = message === chosen || messages.length <= MAX_OPEN;
    const details = fold(summary, false);
    details.ontoggle = () => void (details.children.length === 1 && text && details.append(code(text)));
    details.toggleAttribute("open", isOpen && (message === chosen || message.kind !== "notification"));
    details.classList.toggle("chosen", message === chosen);
    return details;
  });
  const copy = async ({ target }: Event) => {
    await navigator.clipboard.writeText(curl ?? "");
    (target as Element).textContent = "Copied";
  };
  const heads = !chosen && [
    request && showHead(`${request.method} ${request.url}`, request.headers),
    response && showHead(`HTTP ${response.status}`, response.headers),
  ];
  return h(
    "article.exchange",
    {},
    h("header", {}, showStatus(exchange), h("h2", {}, title), heads && curl && button("Copy as curl", copy)),
    heads && request && h("div.heads", {}, heads),
    shown,
    error && h("p.muted", {}, `Ended early: ${error}`),
  );
}

function showHead(firstLine: string, headers: Record<string, string>): HTMLElement {
  const lines = Object.entries(headers).flatMap(([name, value]) => [h("span.name", {}, `${name}: `), `${value}\n`]);
  return fold(h("span.title", {}, firstLine), true, h("pre", {}, lines));
}
