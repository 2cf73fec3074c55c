// A tool, a resource or a prompt: its form, and how its call goes.
import type { Item, Question, Step, Words } from "../cli/inspect-types.js";
import { post } from "./api.js";
import { showLink, showPart } from "./content.js";
import { button, type Child, code, duration, fill, fold, h } from "./dom.js";
import { createForm } from "./form.js";

const VERBS = { tools: "Call", resources: "Read", prompts: "Get" };
/** A browser opens six connections to a host. The history takes one, and an answer needs another. */
const MAX_CALLS = 4;
const MAX_LOG_LINES = 200;

let runningCalls = 0;

export function showItem({ handle, tab, name, description, tags, fields, definition }: Item): HTMLElement {
  const json = h("textarea", { ariaLabel: "Arguments as JSON", placeholder: "{}", spellcheck: false });
  const outcome = h("div.outcome");
  const submit = h("button.primary", {}, VERBS[tab]);
  const cancel = Object.assign(
    button("Cancel", () => running?.abort()),
    { hidden: true },
  );
  const more = tab === "tools" && fold("Arguments as JSON", false, json);
  const form = createForm(fields, call, h("div.actions", {}, submit, cancel), more);
  json.oninput = () => form.toggleAttribute("novalidate", json.value !== "");
  let running: AbortController | undefined;

  async function call(words: Words): Promise<void> {
    if (running) return;
    if (runningCalls >= MAX_CALLS) return fill(outcome, showFault(`${MAX_CALLS} calls are running. Cancel one first.`));
    running = new AbortController();
    runningCalls++;
    [submit.ariaDisabled, cancel.hidden] = ["true", false];
    const startedAt = performance.now();
    const status = h("span", { role: "status" }, "Running…");
    const bar = h("progress", { ariaLabel: "Progress" });
    const log = h("pre.log");
    const body = h("div.stack");
    fill(outcome, h("div.status", {}, status, bar), log, body);

    function end(verdict: string, tone: string, ...children: (Child | Child[])[]): void {
      const hadFocus = body.contains(document.activeElement) || document.activeElement === cancel;
      bar.remove();
      fill(status, h(`span.pill.${tone}`, {}, verdict), ` ${duration(performance.now() - startedAt)}`);
      fill(body, ...children);
      if (hadFocus) submit.focus();
    }
    function onStep({ progress, log: line, question, result }: Step): void {
      if (progress) {
        const share = Number(progress.progress) / Number(progress.total);
        if (Number.isFinite(share)) bar.value = share;
        const count = Number.isFinite(share) ? `${Math.round(share * 100)}%` : progress.progress;
        status.textContent = [count, progress.message].join(" ");
      }
      if (line) log.append(`${line}\n`);
      if (log.childNodes.length > MAX_LOG_LINES) log.firstChild?.remove();
      if (question) {
        status.textContent = "The server asks";
        fill(
          body,
          showQuestion(question, () => fill(status, "Running…"), submit),
        );
        body.querySelector<HTMLElement>("a, input, select, textarea, button")?.focus();
      }
      if (!result) return;
      const shown = [
        ...result.parts.map(showPart),
        fold("Result as JSON", result.parts.length === 0, code(result.json)),
      ];
      end(result.isError ? "Tool error" : "Done", result.isError ? "error" : "result", shown);
    }

    await post("/call", { handle, words, json: json.value }, onStep, running.signal).catch((error) =>
      running?.signal.aborted ? end("Cancelled", "other") : end("Failed", "error", showFault(error.message)),
    );
    running = undefined;
    runningCalls--;
    [submit.ariaDisabled, cancel.hidden] = [null, true];
  }

  const heading = h(
    "h2",
    {},
    name,
    tags.map((tag) => h("span.pill", {}, tag)),
  );
  const about = description && h("p.description", {}, description);
  return h(
    "div.item",
    {},
    h("div.stack", {}, heading, about, form, fold("Definition", false, code(definition))),
    outcome,
  );
}

function showQuestion(
  { handle, message, fields, link, parts = [] }: Question,
  onAnswer: () => void,
  next: HTMLElement,
) {
  const fault = h("div");
  async function answer(action: string, words: Words = []): Promise<void> {
    try {
      await post("/answer", { handle, action, words });
    } catch (error) {
      return fill(fault, showFault((error as Error).message));
    }
    // The result or the next question may have come first.
    if (!card.parentNode) return;
    card.remove();
    onAnswer();
    next.focus();
  }
  const refusals = [button("Decline", () => answer("decline")), button("Dismiss", () => answer("cancel"))];
  const actions = h("div.actions", {}, h("button.primary", {}, "Accept"), refusals);
  const form = createForm(fields, (words) => answer("accept", words), actions);
  const card = h("div.question.stack", { role: "group", ariaLabel: "Question" });
  fill(card, h("h3", {}, message), link && showLink(link), parts.map(showPart), form, fault);
  return card;
}

export function showFault(message: string): HTMLElement {
  return h("p.fault", { role: "alert" }, message);
}
