import { createServer } from "mcp-millrace/server";
import { recordingLogger, rpc, served } from "../support/wire.js";

export const CAN_ANSWER = { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} };

/** Takes the caller's name and scopes from a header such as `x-user: ada read write`. */
const auth = {
  authenticate({ "x-user": user = "anyone" }) {
    const [subject, ...scopes] = user.split(" ");
    return { issuer: "test", subject, scopes };
  },
};

/** An empty server on a port, and a way to call it. */
export async function start(options = {}) {
  const logger = recordingLogger();
  const server = createServer({ name: "test", version: "1", logger, ...options });
  const { url } = await served(server, { auth });
  const request = (method, params, { user, capabilities = CAN_ANSWER } = {}) =>
    rpc(url, method, params, { capabilities, headers: { "x-user": user } });
  const call = (name, params, caller) => request("tools/call", { name, ...params }, caller);
  return { server, url, logger, request, call };
}

export const textOf = ({ result }) => result.content[0].text;
