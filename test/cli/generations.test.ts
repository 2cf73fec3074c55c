// Every command, as a process, against an official server of each generation.
import { createClient } from "mcp-millrace/client";
import { stdio } from "mcp-millrace/node";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CLI, fixture, startServer } from "../matrix/processes.js";
import { until } from "../matrix/until.js";
import { silentLogger } from "../support/wire.js";
import { millrace, pathOf, start, startServe } from "./command.js";

describe.each([
  ["modern", "http", "2026-07-28"],
  ["legacy", "http", "2025-11-25"],
  ["legacy", "sse", "2025-11-25"],
  ["legacy", "stdio", "2025-11-25"],
])("a %s server over %s", (generation, transport, version) => {
  const servers = [];
  let tools;
  let library;

  /** The words of a target, for the end of a command line. */
  async function targetFor(args) {
    if (transport === "stdio") return ["--", process.execPath, ...args];
    const server = await startServer(process.execPath, args);
    servers.push(server);
    return ["--server-url", server.url];
  }

  beforeAll(async () => {
    const commands = [fixture(`official-${generation}`, transport), [pathOf("library.js"), generation, transport]];
    [tools, library] = await Promise.all(commands.map(targetFor));
  });
  afterAll(() => Promise.all(servers.map((server) => server.stop())));

  test.concurrent("info says what it really speaks", async () => {
    const { stdout } = await millrace(["info", "--json", ...tools]);
    const serverInfo = { name: `official-${generation}` };
    expect(JSON.parse(stdout)).toMatchObject({ serverInfo, transport, versions: [version] });
  });

  test.concurrent("list", async () => {
    const { stdout } = await millrace(["list", ...tools]);
    expect(stdout).toContain("  count total=<integer>\n      Reports progress");
    expect(stdout).toContain("Resources\n  fixture://note");
  });

  test.concurrent("call answers two questions from flags", async () => {
    const answers = ["--answer", "answer=one", "--answer", "answer=two"];
    const result = await millrace(["call", "interview", "tag=x", ...answers, ...tools]);
    expect(result).toEqual({ code: 0, stdout: "one; two\n", stderr: "" });
  });

  test.concurrent("read and prompt", async () => {
    expect(await millrace(["read", "fixture://note", ...library])).toEqual({ code: 0, stdout: "A note", stderr: "" });
    expect(await millrace(["prompt", "greet", "name=007", ...library])).toMatchObject({ stdout: "Greet 007\n" });
  });

  test.concurrent("call shows progress, and Ctrl-C cancels upstream", async () => {
    const running = start(["call", "hang", "tag=interrupted", "--trace", ...tools]);
    await running.shows(/^progress: 1$/m);
    running.child.kill("SIGINT");
    const { code, stdout, stderr } = await running.ended;
    expect([code, stdout]).toEqual([130, ""]);
    if (transport === "stdio") return expect(stderr).toContain('"method":"notifications/cancelled"');
    const check = ["call", "was_cancelled", "tag=interrupted", ...tools];
    await until("the cancellation", async () => (await millrace(check)).stdout === "true\n");
  });

  test.concurrent("serve relays it, and listen hears of a change", async () => {
    const served = await startServe(tools);
    const listening = start(["listen", served.url, "fixture://note", "--count", "1", "--json"]);
    await listening.shows(/Listening for changes to tools.*fixture:\/\/note/);
    const client = createClient(served.url);
    await client.callTool("touch", { tag: "x" });
    await client.close();
    const { code, stdout } = await listening.ended;
    const change = { method: "notifications/resources/updated", params: { uri: "fixture://note" }, missed: false };
    expect([code, JSON.parse(stdout)]).toEqual([0, { ...change, time: expect.stringMatching(/^\d{4}-.*Z$/) }]);
    expect((await served.stop()).code).toBe(0);
  });

  test.concurrent("listen ends well on Ctrl-C", async () => {
    const listening = start(["listen", "fixture://note", ...tools]);
    await listening.shows(/Listening for changes to tools.*fixture:\/\/note/);
    listening.child.kill("SIGINT");
    expect((await listening.ended).code).toBe(0);
  });

  test.concurrent("connect relays it to a host", async () => {
    const service = stdio({ command: process.execPath, args: [CLI, "connect", ...tools], logger: silentLogger });
    const client = createClient(service, { onElicit: () => ({ action: "accept", content: { answer: "yes" } }) });
    const { content } = await client.callTool("interview", { tag: "x" }).finally(client.close);
    expect(content).toEqual([{ type: "text", text: "yes; yes" }]);
  });
});

test("a modern server over stdio is told apart, and its questions are answered", async () => {
  const target = ["--", process.execPath, ...fixture("official-modern", "stdio")];
  const info = JSON.parse((await millrace(["info", "--json", ...target])).stdout);
  expect(info).toMatchObject({ transport: "stdio", versions: ["2026-07-28"] });
  expect((await millrace(["call", "interview", "tag=x", "--answer", "answer=a", ...target])).stdout).toBe("a; a\n");
});
