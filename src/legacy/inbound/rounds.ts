// Plays a modern client's part in Multi Round-Trip Requests, on behalf of a caller that expects requests instead.
import { cancellationOf, capabilitiesOf, deriveCall } from "../../protocol/call.js";
import { ErrorCode, McpError } from "../../protocol/errors.js";
import {
  capabilitiesFor,
  isInputRequired,
  requireCapabilities,
  retryParams,
  tooManyRounds,
} from "../../protocol/input.js";
import { isObject, type JsonObject } from "../../protocol/json.js";
import type { Limits } from "../../protocol/limits.js";
import { type Call, runCall, type Service } from "../../protocol/service.js";
import type { InputRequest, InputRequiredResult, Result } from "../../protocol/types.js";
import { delay } from "../../state/delay.js";
import type { Pipe } from "./outlet.js";
import type { Profile } from "./profile.js";
import { legacyQuestion, modernAnswer } from "./question-shapes.js";
import type { Questions } from "./questions.js";

/** A result with state and no questions means "not yet". */
const EMPTY_ROUND_MS = 250;

interface Asked {
  readonly service: Service;
  readonly profile: Profile;
  readonly venue: { readonly limits: Limits; readonly questions: Questions };
}

export async function runRounds(asked: Asked, call: Call, first: InputRequiredResult, pipe: Pipe): Promise<Result> {
  const { maxInputRounds } = asked.venue.limits;
  const cancellation = cancellationOf(call);
  let result: Result = first;
  for (let round = 0; isInputRequired(result); round++) {
    let answers: JsonObject | undefined;
    try {
      if (round >= maxInputRounds) throw tooManyRounds(maxInputRounds);
      answers = await askAll(asked, call, result, pipe);
    } catch (error) {
      // This withdraws the round's other questions, and frees a call that is parked upstream.
      cancellation.abort(error);
    }
    if (cancellation.aborted) throw cancellation.reason;
    result = await runCall(asked.service, deriveCall(call, { params: retryParams(call.params, result, answers) }));
  }
  return result;
}

async function askAll(
  asked: Asked,
  call: Call,
  result: InputRequiredResult,
  pipe: Pipe,
): Promise<JsonObject | undefined> {
  const { version } = asked.profile;
  const cancellation = cancellationOf(call);
  const questions = Object.entries(result.inputRequests ?? {});
  if (questions.length === 0) return delay(EMPTY_ROUND_MS, cancellation).then(() => undefined);
  for (const [, question] of questions) checkAskable(call, question);
  const answers = questions.map(async ([key, question]) => {
    const request = legacyQuestion(question, version);
    const answer = await asked.venue.questions.ask(asked, request, (json) => pipe.send(json), cancellation);
    return [key, modernAnswer(question, answer, version)] as const;
  });
  return Object.fromEntries(await Promise.all(answers));
}

function checkAskable(call: Call, question: InputRequest): void {
  if (!isObject(question) || typeof question.method !== "string") {
    throw new McpError(ErrorCode.BadReply, "The server asked a question that names no method");
  }
  requireCapabilities(capabilitiesOf(call), capabilitiesFor(question));
}
