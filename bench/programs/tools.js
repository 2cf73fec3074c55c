import { z } from "zod";
import { settings } from "./settings.js";

export const tools = Array.from({ length: settings.tools }, (_, index) => ({
  name: `tool_${index}`,
  description: `Gives back its text (tool ${index})`,
  input: z.object({ text: z.string(), limit: z.number().optional(), exact: z.boolean().optional() }),
}));

export const textResult = (text) => ({ content: [{ type: "text", text }] });
