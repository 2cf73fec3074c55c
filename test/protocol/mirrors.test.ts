import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeHeaderValue, encodeHeaderValue } from "../../src/protocol/header-values.js";
import { checkMirrors, findMirrors, mirrorHeaders } from "../../src/protocol/mirrors.js";

const check = (property) => fc.assert(property, { seed: 2243, numRuns: 1000 });
const text = fc.oneof(
  fc.string(),
  fc.string({ unit: "binary" }),
  fc.string().map((inner) => `=?base64?${inner}?=`),
);
const marked = (name, type = "string") => ({ type, "x-mcp-header": name });

test.each([
  ["us-west1", "us-west1"],
  ["é", "=?base64?w6k=?="],
  [" a", "=?base64?IGE=?="],
  ["a\r\nb", "=?base64?YQ0KYg==?="],
  ["=?base64?a?=", "=?base64?PT9iYXNlNjQ/YT89?="],
])("%j is sent as %s", (value, header) => {
  expect(encodeHeaderValue(value)).toBe(header);
});

test("any text is sent as safe ASCII and read back whole", () => {
  check(
    fc.property(text, (value) => {
      const header = encodeHeaderValue(value);
      expect(header).toMatch(/^([!-~]([ -~]*[!-~])?)?$/);
      expect(decodeHeaderValue("H", header)).toBe(value);
    }),
  );
});

test("any header is read or refused with -32020", () => {
  check(
    fc.property(text, (header) => {
      try {
        expect(decodeHeaderValue("H", header)).toBeTypeOf("string");
      } catch (error) {
        expect(error.code).toBe(-32020);
      }
    }),
  );
});

test("the headers made from arguments match those arguments and no others", () => {
  const mirrors = findMirrors({
    properties: { a: marked("A"), in: { properties: { b: marked("B", "integer"), c: marked("C", "boolean") } } },
  });
  const args = fc.record({ a: fc.option(text), in: fc.record({ b: fc.maxSafeInteger(), c: fc.boolean() }) });
  check(
    fc.property(args, args, (sent, other) => {
      const headers = new Map(Object.entries(mirrorHeaders(mirrors, sent)));
      checkMirrors(mirrors, sent, headers);
      fc.pre(JSON.stringify(sent) !== JSON.stringify(other));
      expect(() => checkMirrors(mirrors, other, headers)).toThrow("Header mismatch");
    }),
  );
  expect(() => mirrorHeaders(mirrors, { in: { b: 2 ** 53 } })).toThrow("safe integer");
});

test("an annotation must be a token, unique, on a primitive and reached through properties alone", () => {
  const invalid = [
    ...["", "a b", "a:b", "é", "a\r\n", 7].map((name) => ({ properties: { a: marked(name) } })),
    ...["number", "object", "array", "null", undefined].map((type) => ({
      properties: { a: { type, "x-mcp-header": "A" } },
    })),
    { properties: { a: marked("A"), b: { properties: { c: marked("a") } } } },
    ...["items", "not", "if", "then", "additionalProperties"].map((keyword) => ({
      [keyword]: { properties: { a: marked("A") } },
    })),
    ...["oneOf", "anyOf", "allOf", "prefixItems"].map((keyword) => ({
      properties: { a: { [keyword]: [marked("A")] } },
    })),
    { $defs: { a: marked("A") }, properties: { a: { $ref: "#/$defs/a" } } },
    marked("A"),
  ];
  for (const schema of invalid) expect(() => findMirrors(schema), JSON.stringify(schema)).toThrow("x-mcp-header");
});

test("the annotation's name as a property or in an example is no annotation", () => {
  expect(findMirrors({ properties: { "x-mcp-header": { type: "string", default: marked("") } } })).toEqual([]);
});
