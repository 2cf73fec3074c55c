import { inspect } from "node:util";
import { ErrorCode } from "mcp-millrace/client";
import { describe, expect, test } from "vitest";
import { failureOf, forms, signedIn } from "./setup.js";

describe("the token endpoint fails", () => {
  test("with 503: everything is kept, and works later", async () => {
    const { issuer, stored, whoami, revokeAll } = await signedIn();
    const before = stored();
    revokeAll();
    issuer.faults["/token"] = () => [503, {}];
    await expect(whoami()).rejects.toMatchObject({ code: ErrorCode.Unavailable });
    expect(stored()).toEqual(before);
    issuer.faults = {};
    expect(await whoami()).toBe("alice");
    expect(issuer.sent("/authorize")).toEqual([]);
  });

  test("with invalid_grant: the person signs in again, under the same registration", async () => {
    const { issuer, edit, whoami, revokeAll } = await signedIn();
    revokeAll();
    edit(({ signIns }) => Object.assign(signIns[0], { refreshToken: "spent" }));
    expect(await whoami()).toBe("alice");
    expect([issuer.sent("/register").length, issuer.sent("/authorize").length]).toEqual([0, 1]);
  });

  test.each(["whoami", "erase"])("with invalid_client, in a call of %s: we register again", async (tool) => {
    const { issuer, client, stored, revokeAll } = await signedIn();
    if (tool === "whoami") revokeAll();
    issuer.clients.clear();
    await client().callTool(tool);
    expect(stored().registrations.map(({ client }) => client.client_id)).toEqual([...issuer.clients]);
  });

  test.each([
    [503, ({ refresh_token }) => ({ error: "server_error", error_description: `Bad ${refresh_token}` })],
    [400, ({ refresh_token, code }) => ({ error: "invalid_grant", error_description: `Bad ${code ?? refresh_token}` })],
    [200, () => ({ access_token: "new\r\nsecret", refresh_token: "new-secret" })],
    [200, () => ({ access_token: "new-secret", expires_in: "soon" })],
  ])("with %i: the error holds no secret", async (status, body) => {
    const { issuer, whoami, revokeAll } = await signedIn();
    revokeAll();
    issuer.faults["/token"] = (form) => [status, body(form)];
    const shown = inspect(await failureOf(whoami()), { depth: 10 });
    const codes = forms(issuer, "/token", "code").filter(Boolean);
    for (const secret of [...issuer.issued, ...codes, "new-secret"]) expect(shown).not.toContain(secret);
  });
});

test("after a reset connection, metadata is asked for again, but a refresh token is not sent twice", async () => {
  const { issuer, whoami, revokeAll } = await signedIn();
  revokeAll();
  const resets = ["reset"];
  issuer.faults = { "/.well-known/oauth-authorization-server": () => resets.shift(), "/token": () => "reset" };
  await expect(whoami()).rejects.toMatchObject({ code: ErrorCode.Unavailable });
  expect([resets.length, issuer.sent("/token").length]).toEqual([0, 1]);
  expect(new Set(issuer.requests.map(({ headers }) => headers.connection))).toEqual(new Set(["close"]));
});
