// Prompts, colour and the progress bar, in a real terminal.
import { describe, expect, test } from "vitest";
import { fixture } from "../matrix/processes.js";
import { needs } from "../support/needs.js";
import { folderWith, startInTerminal } from "./command.js";
import { startWorkshop } from "./workshop.js";

const DOWN = "\x1b[B";
const RIGHT = "\x1b[C";
const CTRL_C = "\x03";
const workshop = await startWorkshop();
const { url } = workshop;

const resultOf = (terminal) => JSON.parse(/^\{.*\}(?=\r?$)/m.exec(terminal.text())[0]);

describe.runIf(needs("python3"))("in a terminal", () => {
  test("a form is filled in field by field, and a bad value is asked again", async () => {
    const terminal = startInTerminal(["call", url, "order"]);
    await terminal.answer(/Your name/, "Ada\r");
    await terminal.answer(/ age/, "1\r");
    await terminal.answer(/At least 18/, "9\r");
    await terminal.answer(/large/, `${DOWN}\r`);
    await terminal.answer(/sugar/, " \r");
    await terminal.answer(/Yes/, "\r");
    await terminal.answer(/Decline/, "\r");
    const { code, stdout } = await terminal.ended;
    const content = { name: "Ada", age: 19, size: "large", extras: ["milk"], gift: false };
    expect([code, resultOf(terminal)]).toEqual([0, { action: "accept", content }]);
    expect(stdout).not.toContain("\x1b]0;owned");
  });

  test("a long form is drawn without a warning from Node", async () => {
    const terminal = startInTerminal(["call", url, "survey"]);
    for (const name of "abcdefghijkl") await terminal.answer(new RegExp(`field-${name}`), "\r");
    await terminal.answer(/Decline/, "\r");
    await terminal.ended;
    expect(resultOf(terminal)).toEqual({ action: "accept", content: {} });
    expect(terminal.text()).not.toContain("Warning");
  });

  test("only what the flags leave open is asked, and the person may decline", async () => {
    const terminal = startInTerminal(["call", url, "order", "--answer", "name=Ada", "--answer", "age=30"]);
    await terminal.answer(/large/, "\r");
    await terminal.answer(/Decline/, `${RIGHT}\r`);
    await terminal.ended;
    expect(resultOf(terminal)).toEqual({ action: "decline" });
    expect(terminal.text()).not.toContain("Your name");
  });

  test("a legacy child's two questions are asked in turn", async () => {
    const child = ["--", process.execPath, ...fixture("official-legacy", "stdio")];
    const terminal = startInTerminal(["call", "interview", "tag=First?", ...child]);
    await terminal.answer(/First\?[\s\S]*answer/, "one\r");
    await terminal.answer(/Decline/, "\r");
    await terminal.answer(/and one[\s\S]*answer/, "two\r");
    await terminal.answer(/and one[\s\S]*Decline/, "\r");
    expect((await terminal.ended).code).toBe(0);
    expect(terminal.text()).toContain("one; two");
  });

  test("a URL is shown whole before anything is opened", async () => {
    const terminal = startInTerminal(["call", url, "pay"]);
    await terminal.answer(/https:\/\/pay\.example\/1[\s\S]*Decline/, `${DOWN}${DOWN}\r`);
    await terminal.ended;
    expect(resultOf(terminal)).toEqual({ action: "decline" });
  });

  test("the person answers in a model's place", async () => {
    const terminal = startInTerminal(["call", url, "muse"]);
    await terminal.answer(/user: Name a colour[\s\S]*model's place/, "teal\r");
    await terminal.ended;
    expect(resultOf(terminal).content).toEqual({ type: "text", text: "teal" });
  });

  test("Ctrl-C at a prompt cancels the command, and the cursor comes back", async () => {
    const terminal = startInTerminal(["call", url, "order"]);
    await terminal.answer(/Your name/, CTRL_C);
    const { code, stdout } = await terminal.ended;
    expect(code).toBe(130);
    expect(stdout.lastIndexOf("\x1b[?25h")).toBeGreaterThan(stdout.lastIndexOf("\x1b[?25l"));
  });

  test("progress is a bar, which is gone before the result", async () => {
    const terminal = startInTerminal(["call", url, "slow"]);
    await terminal.shows(/█{6}░{18} 25% Sanding/);
    workshop.release();
    expect((await terminal.ended).stdout.endsWith("\r\x1b[2Kdone\r\n")).toBe(true);
  });

  test("a secret of a server.json is asked for without showing it", async () => {
    const headers = [{ name: "X-Vault", isRequired: true, isSecret: true }];
    const cwd = folderWith({ "server.json": { remotes: [{ type: "streamable-http", url, headers }] } });
    const terminal = startInTerminal(["info", "server.json", "--trace"], { cwd });
    await terminal.answer(/X-Vault/, "hush-hush\r");
    const { code, stdout } = await terminal.ended;
    expect(code).toBe(0);
    expect(stdout).not.toContain("hush");
    expect(workshop.requests.map((request) => request.headers["x-vault"])).toContain("hush-hush");
  });

  test("a result's escapes are shown as text", async () => {
    expect((await startInTerminal(["call", url, "hostile"]).ended).stdout).toContain("\\u001b[2J\\u001b]0;owned");
  });

  test("there is colour, unless NO_COLOR is set", async () => {
    expect((await startInTerminal(["list", url]).ended).stdout).toContain("\x1b[36mmirror");
    expect((await startInTerminal(["list", url], { env: { NO_COLOR: "1" } }).ended).stdout).not.toContain("\x1b");
  });
});
