import { createServer } from "node:net";
import { login } from "mcp-millrace/auth";
import { ErrorCode } from "mcp-millrace/client";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createWorld, failureOf, forms, signedIn } from "./setup.js";

describe("the callback", () => {
  const redirectOf = (page) => page.searchParams.get("redirect_uri");

  test("ignores visits without our state", async () => {
    const { whoami } = await createWorld();
    async function openUrl(page) {
      expect((await fetch(`${redirectOf(page)}?code=x&state=guess`)).status).toBe(404);
      await fetch(page);
    }
    expect(await whoami({ openUrl })).toBe("alice");
  });

  test("reports a refusal as text", async () => {
    const { whoami } = await createWorld();
    const openUrl = (page) =>
      fetch(
        `${redirectOf(page)}?error=access_denied&error_description=%1B[2JNo&state=${page.searchParams.get("state")}`,
      );
    const { message } = await failureOf(whoami({ openUrl }));
    expect(message).toMatch(/was refused: "access_denied: .*No"/);
    expect(message).not.toContain("\x1b");
  });

  test("moves, with a new registration, when its port is taken, unless the port was chosen", async () => {
    const { issuer, url, stored, options } = await signedIn();
    const port = Number(new URL(stored().registrations[0].redirectUrl).port);
    const squatter = createServer();
    await new Promise((listening) => squatter.listen(port, "127.0.0.1", listening));
    onTestFinished(() => squatter.close());
    await expect(login(url, options({ redirectPort: port }))).rejects.toThrow(/in use \(option redirectPort\)/);
    await login(url, options());
    expect(issuer.sent("/register")).toHaveLength(1);
  });

  test("closes when the client does", async () => {
    const { client } = await createWorld();
    const openUrl = vi.fn();
    const waiting = client({ openUrl });
    const call = failureOf(waiting.callTool("whoami"));
    await vi.waitFor(() => expect(openUrl).toHaveBeenCalled(), 10_000);
    await waiting.close();
    expect((await call).code).toBe(ErrorCode.Cancelled);
    await vi.waitFor(() => expect(fetch(redirectOf(openUrl.mock.calls[0][0]))).rejects.toThrow(), 10_000);
  });

  test("is waited for beyond the call's timeout, up to its own; a registration that drew no answer goes", async () => {
    const { issuer, client, whoami } = await signedIn();
    const absent = client({ openUrl() {}, signInTimeoutMs: 2000 }, { timeoutMs: 1500 });
    await expect(absent.callTool("erase")).rejects.toThrow(/signInTimeoutMs/);
    expect(await whoami()).toBe("alice");
    await client().callTool("erase");
    expect(issuer.sent("/register")).toHaveLength(1);
  });

  test("may be an application's own page, whose address openUrl returns", async () => {
    const { issuer, whoami } = await createWorld();
    const openUrl = async (page) => (await fetch(page, { redirect: "manual" })).headers.get("location");
    expect(await whoami({ redirectUrl: "https://app.example/done", openUrl })).toBe("alice");
    expect(forms(issuer, "/register", "application_type")).toEqual(["web"]);
  });
});
