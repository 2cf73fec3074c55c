import type { Context, Server } from "mcp-millrace/server";
import { z } from "zod";

const askName = (ctx: Context, key = "user_name") => ctx.ask(key, "What is your name?", z.object({ name: z.string() }));

const askModel = (ctx: Context, key: string, text: string) =>
  ctx.sample(key, { messages: [{ role: "user", content: { type: "text", text } }], maxTokens: 100 });

const withDefaults = z.object({
  name: z.string().default("John Doe"),
  age: z.int().default(30),
  score: z.number().default(95.5),
  status: z.enum(["active", "inactive", "pending"]).default("active"),
  verified: z.boolean().default(true),
});

const options = ["option1", "option2", "option3"];
const titled = [1, 2, 3].map((number) => ({ const: `value${number}`, title: `Choice ${number}` }));
const withEnums = {
  type: "object",
  properties: {
    untitledSingle: { type: "string", enum: options },
    titledSingle: { type: "string", oneOf: titled },
    legacyEnum: { type: "string", enum: ["opt1", "opt2", "opt3"], enumNames: ["One", "Two", "Three"] },
    untitledMulti: { type: "array", items: { type: "string", enum: options } },
    titledMulti: { type: "array", items: { anyOf: titled } },
  },
};

export function addQuestions(server: Server) {
  const asking = (name: string, ask: (ctx: Context) => Promise<unknown>, preface = "Answered") =>
    server.tool(
      name,
      { description: "Asks for input" },
      async (_, ctx) => `${preface}: ${JSON.stringify(await ask(ctx))}`,
    );
  const confirm = (ctx: Context) => ctx.ask("confirm", "Please confirm", z.object({ ok: z.boolean() }));

  asking("test_input_required_result_elicitation", askName);
  asking("test_streaming_elicitation", askName);
  asking("test_input_required_result_sampling", (ctx) =>
    askModel(ctx, "capital_question", "What is the capital of France?"),
  );
  asking("test_input_required_result_list_roots", (ctx) => ctx.roots("client_roots"));
  asking("test_input_required_result_tampered_state", confirm);
  asking("test_input_required_result_multiple_inputs", (ctx) =>
    Promise.all([askName(ctx), askModel(ctx, "greeting", "Write a greeting"), ctx.roots("client_roots")]),
  );
  asking("test_input_required_result_multi_round", async (ctx) => [
    await askName(ctx, "step1"),
    await ctx.ask("step2", "Which colour do you like?", z.object({ color: z.string() })),
  ]);
  asking("test_input_required_result_capabilities", (ctx) =>
    Promise.all([
      ctx.capabilities.elicitation && askName(ctx),
      ctx.capabilities.sampling && askModel(ctx, "greeting", "Say hello"),
    ]),
  );
  asking(
    "test_elicitation_sep1034_defaults",
    (ctx) => ctx.ask("form", "Check these", withDefaults, { outcome: true }),
    "Elicitation completed",
  );
  asking(
    "test_elicitation_sep1330_enums",
    (ctx) => ctx.ask("form", "Choose", withEnums, { outcome: true }),
    "Elicitation completed",
  );

  server.tool("test_input_required_result_request_state", { description: "Keeps state of its own" }, (_, ctx) => {
    if (ctx.requestState === "asked" && ctx.inputResponses.confirm) return "state-ok";
    const requestedSchema = { type: "object", properties: { ok: { type: "boolean" } }, required: ["ok"] };
    const question = { method: "elicitation/create", params: { message: "Please confirm", requestedSchema } };
    return { resultType: "input_required", inputRequests: { confirm: question }, requestState: "asked" };
  });

  server.tool(
    "test_sampling",
    { description: "Asks the model", input: z.object({ prompt: z.string() }) },
    async ({ prompt }, ctx) => {
      const { content } = await askModel(ctx, "reply", prompt);
      return `LLM response: ${JSON.stringify(content)}`;
    },
  );

  server.tool(
    "test_elicitation",
    { description: "Asks the user", input: z.object({ message: z.string() }) },
    async ({ message }, ctx) => {
      const outcome = await ctx.ask("account", message, z.object({ username: z.string(), email: z.string() }), {
        outcome: true,
      });
      return `User response: ${JSON.stringify(outcome)}`;
    },
  );

  server.prompt("test_input_required_result_prompt", { description: "Asks for its context" }, async (_, ctx) => {
    const { context } = await ctx.ask(
      "user_context",
      "What context should the prompt use?",
      z.object({ context: z.string() }),
    );
    return `Use this context: ${context}`;
  });
}
