// The fixture that every server under test implements: here, and in Python, Go and Java under interop/.

export const NOTE = "fixture://note";
export const ROOT = "file:///workspace/project";

export const ANSWER_SCHEMA = { type: "object", properties: { answer: { type: "string" } }, required: ["answer"] };

const takes = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const TAG = takes({ tag: { type: "string" } });

export const TOOLS = {
  echo: { description: "Returns the tag", inputSchema: TAG },
  locate: {
    description: "Returns the region, which is mirrored into a header",
    inputSchema: takes({ region: { type: "string", "x-mcp-header": "Region" } }),
  },
  count: {
    description: 'Reports progress 1, 2 and 3 of the total, then returns "counted"',
    inputSchema: takes({ total: { type: "integer" } }),
  },
  speak: { description: 'Logs the tag at level info, then returns "spoken"', inputSchema: TAG },
  hang: { description: "Reports progress 1, waits to be cancelled, and remembers the tag", inputSchema: TAG },
  was_cancelled: { description: 'Returns "true" once hang was cancelled with this tag', inputSchema: TAG },
  interview: {
    description: 'Asks the tag, then "and <first answer>", and returns "<first answer>; <second answer>"',
    inputSchema: TAG,
  },
  sample: { description: "Has the caller's model complete the tag, and returns what it wrote", inputSchema: TAG },
  roots: { description: "Returns the URI of the caller's first root", inputSchema: TAG },
  touch: { description: `Announces that ${NOTE} has changed, and returns "touched"`, inputSchema: TAG },
  grow: { description: 'Adds a tool named by the tag, and returns "grown"', inputSchema: TAG },
};

/** What `grow` adds. It behaves as `echo` does. */
export const GROWN_TOOL = TOOLS.echo;

export const textResult = (text) => ({ content: [{ type: "text", text }] });

export const samplingParams = (text) => ({
  messages: [{ role: "user", content: { type: "text", text } }],
  maxTokens: 20,
});

/** Resolves when the signal aborts, or at once if it has. */
export const aborted = (signal) =>
  new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", resolve)));
