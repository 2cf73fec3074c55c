// Signing in at servers and providers that are ordinary, but not ideal.
import { expect, onTestFinished, test, vi } from "vitest";
import { listening } from "./issuer.js";
import { createWorld } from "./setup.js";

test("lifetimes too long for JSON do not damage the token file", async () => {
  const { issuer, whoami, url } = await createWorld();
  const access_token = await issuer.sign({ aud: url, scope: "read" });
  issuer.faults["/register"] = () => [201, { client_id: "c", client_secret_expires_at: Number.MAX_VALUE }];
  issuer.faults["/token"] = () => [200, { access_token, expires_in: Number.MAX_VALUE }];
  await whoami();
  expect(await whoami({ storedOnly: true })).toBe("alice");
});

test("scopes that were granted by default are kept in a step-up", async () => {
  const world = await createWorld();
  const { issuer } = world;
  world.url = await listening((request, response) => {
    if (request.method === "GET")
      return response.end(JSON.stringify({ resource, authorization_servers: [issuer.url] }));
    const challenge = request.headers.authorization ? 'Bearer error="insufficient_scope", scope="write"' : "Bearer";
    response.writeHead(request.headers.authorization ? 403 : 401, { "www-authenticate": challenge }).end();
  });
  const resource = world.url;
  issuer.faults["/token"] = () => [200, { access_token: "t", scope: "read" }];
  await expect(world.whoami()).rejects.toMatchObject({ status: 403 });
  expect(issuer.sent("/authorize").map(({ form }) => form.scope)).toEqual([undefined, "read write"]);
});

test("closing a 2025 session whose token has died asks nobody to sign in", async () => {
  const { issuer, client, revokeAll } = await createWorld();
  const old = client({}, { protocol: "2025-11-25" });
  await old.callTool("whoami");
  revokeAll();
  issuer.faults["/token"] = () => [400, { error: "invalid_grant" }];
  await old.close();
  expect(issuer.sent("/authorize")).toHaveLength(1);
});

test("an early refresh that fails slowly does not hold up the next call too", async () => {
  const { issuer, whoami, edit, client } = await createWorld();
  await whoami();
  edit(({ signIns }) => Object.assign(signIns[0], { renewAt: 1 }));
  vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  issuer.faults["/token"] = () => {
    vi.setSystemTime(Date.now() + 30_000);
    return [504, {}];
  };
  const patient = client();
  for (const _ of [1, 2]) await patient.callTool("whoami");
  expect(issuer.sent("/token").filter(({ form }) => form.refresh_token)).toHaveLength(1);
});
