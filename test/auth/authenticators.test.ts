import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { SignJWT, UnsecuredJWT } from "jose";
import { customAuth, introspectionAuth, jwtAuth, tokenAuth } from "mcp-millrace/auth";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { recordingLogger, rpc, send, served, silentLogger } from "../support/wire.js";
import { createKey, startIssuer } from "./issuer.js";
import { bearer, notesServer } from "./setup.js";

const whoami = (url, options) => rpc(url, "tools/call", { name: "whoami" }, options);
const subjectOf = async (url, options) => (await whoami(url, options)).result?.content[0].text;
const statusOf = async (url, token) => (await whoami(url, bearer(token))).status;

function skipAhead(ms) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

describe("tokenAuth", () => {
  test("admits its tokens, by name, from either header", async () => {
    const tokens = { ann: "ann-token\n", ben: { token: "ben-token", scopes: ["write"] } };
    const { url } = await served(notesServer(), { auth: tokenAuth(tokens, { header: "X-API-Key" }) });
    expect(await subjectOf(url, { headers: { authorization: "bearer  ann-token" } })).toBe("ann");
    expect(await subjectOf(url, { headers: { "x-api-key": "ben-token" } })).toBe("ben");
    expect((await rpc(url, "tools/call", { name: "erase" }, bearer("ben-token"))).status).toBe(200);
    expect((await rpc(url, "tools/call", { name: "erase" }, bearer("ann-token"))).status).toBe(403);
    for (const wrong of ["ann-toke", "ann-tokenann-token", ""]) expect(await statusOf(url, wrong)).toBe(401);
    expect((await whoami(url)).headers["www-authenticate"]).not.toContain("error");
  });

  test.each([[undefined], [""], [[]], [{}], [{ ann: undefined }], [["a", "a"]], ["two words"]])(
    "refuses to start with %j",
    (tokens) => expect(() => tokenAuth(tokens)).toThrow(TypeError),
  );

  test("admits a token exactly when it is equal", () => {
    const token = fc.stringMatching(/^[ab]{1,4}$/);
    const property = fc.property(token, token, (secret, presented) => {
      const attempt = () => tokenAuth(secret).authenticate(bearer(presented).headers, []);
      if (secret === presented) expect(attempt().subject).toBe("token-1");
      else expect(attempt).toThrow("not one that this server knows");
    });
    fc.assert(property, { seed: 4, numRuns: 500 });
  });
});

describe("jwtAuth", () => {
  async function protect(options = {}, serveOptions = {}) {
    const issuer = await startIssuer();
    const logger = recordingLogger();
    const auth = jwtAuth({ issuer: issuer.url, logger, ...options });
    const { url } = await served(notesServer(), { auth, ...serveOptions });
    return { issuer, url, auth, logger };
  }

  test("behind a proxy, the challenge, metadata and audience come from publicUrl", async () => {
    const publicUrl = "https://notes.example/team/mcp";
    const { issuer, url } = await protect({ scopes: ["read"] }, { publicUrl });
    const path = "/.well-known/oauth-protected-resource/team/mcp";
    const { headers } = await whoami(url, { headers: { "x-forwarded-host": "other.example" } });
    expect(headers["www-authenticate"]).toBe(`Bearer scope="read", resource_metadata="https://notes.example${path}"`);
    expect(JSON.parse((await send(new URL(path, url), { method: "GET" })).text)).toEqual({
      resource: publicUrl,
      authorization_servers: [issuer.url],
      scopes_supported: ["read"],
      bearer_methods_supported: ["header"],
    });
    expect(await statusOf(url, await issuer.sign({ aud: ["x", `${publicUrl}/`], scope: "read" }))).toBe(200);
    expect(await statusOf(url, await issuer.sign({ aud: url, scope: "read" }))).toBe(401);
  });

  test("refuses every kind of bad token with 401, and never repeats it", async () => {
    const { issuer, url, logger } = await protect();
    const now = Math.floor(Date.now() / 1000);
    const claims = { iss: issuer.url, sub: "alice", aud: url, exp: now + 60 };
    const { kid, jwk } = issuer.keys[0];
    const good = await issuer.sign(claims);
    expect(await statusOf(url, good)).toBe(200);
    const [head, , signature] = good.split(".");
    const bad = {
      expired: await issuer.sign({ ...claims, exp: now - 1 }),
      endless: await issuer.sign({ ...claims, exp: undefined }),
      early: await issuer.sign({ ...claims, nbf: now + 600 }),
      unsigned: new UnsecuredJWT(claims).encode(),
      forged: await issuer.sign(claims, { ...(await createKey()), kid }),
      keyedWithThePublicKey: await new SignJWT(claims)
        .setProtectedHeader({ alg: "HS256", kid })
        .sign(Buffer.from(jwk.x)),
      withASeenSignature: `${head}.${Buffer.from(JSON.stringify({ ...claims, sub: "root" })).toString("base64url")}.${signature}`,
      otherIssuer: await issuer.sign({ ...claims, iss: `${issuer.url}/` }),
      otherAudience: await issuer.sign({ ...claims, aud: `${url}2` }),
      noAudience: await issuer.sign({ ...claims, aud: undefined }),
      noSubject: await issuer.sign({ ...claims, sub: undefined }),
      boundToAKey: await issuer.sign({ ...claims, cnf: { jkt: "x" } }),
      opaque: "not-a-jwt-at-all",
    };
    for (const [kind, token] of Object.entries(bad)) {
      const { status, headers, text } = await whoami(url, bearer(token));
      expect([kind, status]).toEqual([kind, 401]);
      expect(headers["www-authenticate"]).toContain('error="invalid_token"');
      expect(JSON.stringify([headers, text, logger.lines])).not.toContain(token);
    }
  });

  test("scopes: 403 names what is needed, and a broad scope implies narrow ones", async () => {
    const { issuer, url } = await protect({ scopes: ["read"], impliedScopes: { admin: ["write"], write: ["read"] } });
    const erase = async (claims) =>
      rpc(url, "tools/call", { name: "erase" }, bearer(await issuer.sign({ aud: url, ...claims })));
    expect((await erase({ scope: "constructor" })).headers["www-authenticate"]).toMatch(/insufficient_scope.*"read"/);
    expect((await erase({ scope: "read" })).headers["www-authenticate"]).toMatch(/insufficient_scope.*"read write"/);
    expect((await erase({ scp: ["admin"] })).status).toBe(200);
  });

  test("a token already seen is answered at once, for its audience, until it expires or is crowded out", async () => {
    const { issuer, url, auth } = await protect({ maxCachedTokens: 2 });
    issuer.lifeSeconds = 30;
    const [first, second, third] = await Promise.all([1, 2, 3].map(() => issuer.sign({ aud: url })));
    const check = (token, audience = url) => auth.authenticate(bearer(token).headers, [audience]);
    const principal = await check(first);
    expect(check(first)).toBe(principal);
    await expect(check(first, "https://other.example")).rejects.toMatchObject({ status: 401 });
    expect((await check(second)).credentialId).not.toBe(principal.credentialId);
    await check(third);
    await expect(check(first)).resolves.toEqual(principal);
    skipAhead(31_000);
    await expect(check(first)).rejects.toThrow("expired");
  });

  test("a new key works at its first use, and a withdrawn one stops working", async () => {
    const { issuer, url } = await protect();
    const old = await issuer.sign({ aud: url });
    expect(await statusOf(url, old)).toBe(200);
    issuer.keys.unshift(await createKey());
    expect(await statusOf(url, await issuer.sign({ aud: url }))).toBe(200);
    expect(await statusOf(url, await issuer.sign({ aud: url }, { ...issuer.keys[1], kid: undefined }))).toBe(200);
    issuer.keys.pop();
    skipAhead(6 * 60_000);
    expect(await statusOf(url, old)).toBe(401);
  });

  test("while the key server is down, known keys work and an unknown one gets 503", async () => {
    const { issuer, url, logger } = await protect();
    expect(await statusOf(url, await issuer.sign({ aud: url }))).toBe(200);
    issuer.faults["/keys"] = () => [500, {}];
    skipAhead(20 * 60_000);
    expect(await statusOf(url, await issuer.sign({ aud: url }))).toBe(200);
    const refused = await whoami(url, bearer(await issuer.sign({ aud: url }, await createKey())));
    expect([refused.status, refused.headers["retry-after"]]).toEqual([503, "1"]);
    expect(logger.lines).toMatchObject([{ level: "warn", cause: "The key server answered 500" }]);
  });

  test("many unknown keys at once cost the issuer one request", async () => {
    const { issuer, url, auth } = await protect();
    const tokens = await Promise.all(Array.from({ length: 30 }, async () => issuer.sign({}, await createKey())));
    const outcomes = await Promise.allSettled(tokens.map((token) => auth.authenticate(bearer(token).headers, [url])));
    expect(outcomes.map(({ reason }) => reason.status)).toEqual(tokens.map(() => 401));
    expect(issuer.sent("/keys")).toHaveLength(1);
  });

  test.each(["http://auth.example", "auth.example", undefined])("refuses the issuer %s", (issuer) => {
    expect(() => jwtAuth({ issuer })).toThrow(/must be https/);
  });
});

test("introspectionAuth admits what is active and ours, asks once a token, and fails closed", async () => {
  const issuer = await startIssuer();
  const auth = introspectionAuth({ issuer: issuer.url, clientId: "notes", clientSecret: "s-1", logger: silentLogger });
  const { url } = await served(notesServer(), { auth });
  const ours = { active: true, sub: "alice", aud: url };
  const answers = {
    good: [200, ours],
    inactive: [200, { ...ours, active: "false" }],
    foreign: [200, { ...ours, aud: "https://other.example" }],
    refresh: [200, { ...ours, token_type: "refresh_token" }],
    unlucky: [500, ours],
  };
  issuer.faults["/introspect"] = ({ token }) => answers[token];

  await Promise.all([1, 2, 3].map(() => statusOf(url, "good")));
  expect(await subjectOf(url, bearer("good"))).toBe("alice");
  expect(issuer.sent("/introspect")).toMatchObject([{ headers: { authorization: `Basic ${btoa("notes:s-1")}` } }]);
  for (const token of ["inactive", "foreign", "refresh"]) expect(await statusOf(url, token)).toBe(401);
  expect(await statusOf(url, "unlucky")).toBe(503);
  answers.good = [200, { active: false }];
  skipAhead(61_000);
  expect(await statusOf(url, "good")).toBe(401);
});

test("customAuth admits whom the verifier names, and keeps the token out of the log when it throws", async () => {
  const logger = recordingLogger();
  const people = { good: { subject: "alice" }, stale: { subject: "alice", expiresAt: 1 } };
  const verify = (token) => (token === "secret-1" ? Promise.reject(new Error(`No row for ${token}`)) : people[token]);
  const { url } = await served(notesServer(), { auth: customAuth(verify, { logger }) });
  expect(await subjectOf(url, bearer("good"))).toBe("alice");
  expect([await statusOf(url, "stale"), await statusOf(url, "other")]).toEqual([401, 401]);
  expect(await statusOf(url, "secret-1")).toBe(503);
  expect(JSON.stringify(logger.lines)).toContain("No row for [hidden]");
});

test("an authenticator's promise is awaited whichever realm or library made it", async () => {
  const authenticate = ({ authorization }) =>
    runInNewContext("Promise").resolve(authorization && { issuer: "test", subject: "alice" });
  const { url } = await served(notesServer(), { auth: { authenticate } });
  expect((await rpc(url, "tools/list")).status).toBe(401);
  expect(await subjectOf(url, bearer("t"))).toBe("alice");
});
