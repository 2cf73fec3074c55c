// JSON that costs far more to hold or to read than its size suggests.
const listOf = (item) => (bytes) => `[${`${item},`.repeat(Math.floor((bytes - 3) / (item.length + 1)))}0]`;

/** Items that all differ, since the engine shares equal keys and strings. */
function numbered(open, itemOf, close) {
  const width = itemOf("00000").length + 1;
  return (bytes) => {
    const length = Math.floor((bytes - 2) / width);
    return open + Array.from({ length }, (_, index) => itemOf(index.toString(36).padStart(5, "0"))).join() + close;
  };
}

/** Each gives the text of one value, of at most so many bytes. */
export const SHAPES = {
  "one string": (bytes) => `"${"x".repeat(bytes - 2)}"`,
  escapes: (bytes) => `"${'\\"'.repeat(Math.floor(bytes / 2) - 1)}"`,
  "line separators": (bytes) => `"${"\u0085".repeat(Math.floor(bytes / 2) - 1)}"`,
  "small numbers": listOf("1"),
  "one long number": (bytes) => "7".repeat(bytes),
  "long numbers": listOf("9007199254740993"),
  "small numbers and a long one": (bytes) => `[9007199254740993,${listOf("1")(bytes - 19)}]`,
  "tiny arrays": listOf("[]"),
  "tiny objects": listOf("{}"),
  "nested arrays": listOf(`${"[".repeat(100)}${"]".repeat(100)}`),
  "short strings": numbered("[", (word) => `"${word}"`, "]"),
  "many keys": numbered("{", (word) => `"k${word}":0`, "}"),
  "objects of one key each": numbered("[", (word) => `{"k${word}":0}`, "]"),
  rows: numbered("[", (word) => `{"id":"${word}","name":"A row of a table","price":12.5,"tags":["new"]}`, "]"),
};
