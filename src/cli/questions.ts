// Answers a server's questions from flags, or else from the person at the terminal.
import type { ClientOptions, ElicitRequest, ElicitResult, QuestionContext } from "../client.js";
import { Exit, failure } from "./failure.js";
import type { QuestionFlags } from "./flags.js";
import { splitPair } from "./input.js";
import { describeType, type Field, fieldsOf, typedValue } from "./schema.js";
import { canPrompt, note, safeLine, warn } from "./terminal.js";

/** Both are declared even without a terminal: an error that shows the question helps more than a missing tool. */
export function createAnswers(
  flags: QuestionFlags,
): Pick<ClientOptions, "onElicit" | "onSample"> & { warnOfUnused(): void } {
  const answers = (flags.answer ?? []).map((word) => splitPair(word, "--answer"));
  const unused = new Set(answers.map(([name]) => name));

  /** Answers of one name are used in turn, and the last one stays. */
  function answerFor(field: Field): [string, unknown][] {
    const [answer, next] = answers.filter(([name]) => name === field.name);
    unused.delete(field.name);
    if (answer && next) answers.splice(answers.indexOf(answer), 1);
    return answer ? [[field.name, typedValue(answer[1], field)]] : [];
  }

  async function onElicit(request: ElicitRequest, { signal }: QuestionContext): Promise<ElicitResult> {
    const question = safeLine(request.message);
    if (flags.decline) return { action: "decline" };
    if (request.mode === "url") {
      const visit = `${question} (${safeLine(request.url)})`;
      if (flags.accept) note(`Visit: ${visit}`);
      if (flags.accept) return { action: "accept" };
      if (canPrompt()) return (await import("./dialogs.js")).askToVisit(request.message, request.url, signal);
      throw unanswered(visit, "--accept or --decline");
    }
    const fields = fieldsOf(request.requestedSchema);
    const content = Object.fromEntries(fields.flatMap(answerFor));
    const open = fields.filter(({ name }) => !Object.hasOwn(content, name));
    const missing = open.filter(({ isRequired, schema }) => isRequired && !("default" in schema));
    const isAnswered = flags.accept || open.length < fields.length;
    if (isAnswered && missing.length === 0) return { action: "accept", content };
    if (canPrompt()) {
      const result = await (await import("./dialogs.js")).askForm(request.message, isAnswered ? missing : open, signal);
      return result.content ? { ...result, content: { ...content, ...result.content } } : result;
    }
    const needed = (missing.length > 0 ? missing : open).map(
      (field) => `--answer ${field.name}=<${describeType(field)}>`,
    );
    throw unanswered(
      question,
      [needed.join(" "), missing.length === 0 && "--accept", "--decline"].filter(Boolean).join(" or "),
    );
  }

  return {
    onElicit,
    warnOfUnused: () => unused.size > 0 && warn(`No question had a field named ${[...unused].join(" or ")}`),
    async onSample(request, { signal }) {
      if (flags.sample === undefined && !canPrompt()) throw unanswered("for a model's answer", "--sample <text>");
      const text = flags.sample ?? (await (await import("./dialogs.js")).askForSample(request, signal));
      return { role: "assistant", content: { type: "text", text }, model: "millrace-user", stopReason: "endTurn" };
    },
  };
}

function unanswered(question: string, flags: string): Error {
  return failure(Exit.Unanswered, `The server asks: ${question}`, `Run this in a terminal, or add ${flags}.`);
}
