// What routes and rate limits match on. Values always come from the body, so an unchecked header never counts.
import { cancellationOf } from "../protocol/call.js";
import { messageOf, unavailable } from "../protocol/errors.js";
import { nameOf } from "../protocol/header-values.js";
import { checkMirrors, type Mirror, mirroredValue } from "../protocol/mirrors.js";
import type { Call } from "../protocol/service.js";
import type { Awaitable } from "../protocol/types.js";
import type { ToolCatalog } from "../remote/catalog.js";
import { unknownSubject } from "./access.js";
import type { Condition } from "./config.js";
import { anyOf } from "./patterns.js";

/** The decoded value of a header, by its lower-case name. */
export type Facts = (header: string) => string | undefined;

export function factsOf({ method, params }: Pick<Call, "method" | "params">, mirrors: readonly Mirror[] = []): Facts {
  return (header) => {
    if (header === "mcp-method") return method;
    if (header === "mcp-name") return nameOf(method, params);
    const mirror = mirrors.find(({ key }) => key === header);
    return mirror && mirroredValue(mirror, params.arguments)?.toString();
  };
}

export function compileCondition(when: Condition): (facts: Facts) => boolean {
  const tests = Object.entries(when).map(([name, patterns]) => ({ key: name.toLowerCase(), fits: anyOf(patterns) }));
  return (facts) =>
    tests.every(({ key, fits }) => {
      const value = facts(key);
      return value !== undefined && fits(value);
    });
}

/**
 * The mirrors of the tool that is called, once its headers are known to agree with its arguments.
 * `ruled` has the lower-case headers that rules name. A tool that is not listed might declare any, so it is refused.
 */
export function checkedMirrors(
  catalog: ToolCatalog,
  call: Call,
  ruled: readonly string[],
): Awaitable<readonly Mirror[]> {
  const check = (otherwise: () => Error) => {
    const facts = catalog.factsFor(call);
    if (!facts) throw otherwise();
    if (call.paramHeaders) checkMirrors(facts.mirrors, call.params.arguments, call.paramHeaders);
    return facts.mirrors;
  };
  const unknown = () => unknownSubject("tools", call.params.name);
  const noList = (cause: string) => () =>
    unavailable(`The call was not sent, because its route and limits need the tool list. ${cause}`);
  const known = catalog.factsFor(call);
  const isNews = (header: string) =>
    call.paramHeaders?.has(header) && !known?.mirrors.some(({ key }) => key === header);
  try {
    if (known && !ruled.some(isNews)) return check(unknown);
  } catch {
    // The list may be stale.
  }
  return catalog.refresh(call).then(
    () => check(unknown),
    (error) => (cancellationOf(call).aborted ? Promise.reject(error) : check(noList(messageOf(error)))),
  );
}
