/** A failure that the model should read and may act on. Its message becomes an `isError` result. */
export class ToolError extends Error {
  override readonly name = "ToolError";
}
