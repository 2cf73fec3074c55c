// The grants that need a person, and the life of the registration that they run under.
import type { JWK } from "jose";
import type { Cancellation } from "../../protocol/cancellation.js";
import { quote } from "../../protocol/errors.js";
import { lists, type OAuthClient } from "../client-auth.js";
import { oauthErrorOf, refusal } from "../http.js";
import { scopeList } from "../scopes.js";
import type { Account } from "./account.js";
import { checkCodeGrant, obtainCode, openRedirect, USUAL_REDIRECT_URL } from "./code-grant.js";
import { deviceGrant } from "./device-grant.js";
import type { Authority } from "./discovery.js";
import { canServe, givenClient, register } from "./registration.js";
import { createApplicant, requestTokens } from "./token-endpoint.js";
import { putRegistration, type Registration, type Tokens } from "./vault.js";

export interface Application {
  readonly account: Account;
  readonly authority: Authority;
  readonly scopes: string[];
  readonly dpopKey?: JWK;
}

export type Granted = Tokens & { client: OAuthClient };

export async function personGrant(application: Application, stop: Cancellation): Promise<Granted> {
  const { account, authority } = application;
  const { server, issuer } = authority;
  if (account.options.grant !== "device") await checkCodeGrant(account, authority);
  else if (!server.device_authorization_endpoint) throw refusal(`${quote(issuer)} does not offer the device flow`);
  await authority.http.check(server.token_endpoint);

  // On its own, offline_access would displace the scopes that the server grants by default.
  const staysSignedIn = application.scopes.length > 0 && lists(server.scopes_supported, "offline_access");
  const scopes = scopeList([...application.scopes, staysSignedIn ? "offline_access" : ""]);
  const stored = (await account.vault.read()).registrations.find((other) => other.issuer === issuer);
  try {
    return await attempt({ ...application, scopes }, stored, stop);
  } catch (error) {
    if (oauthErrorOf(error) !== "invalid_client" || givenClient(account, authority)) throw error;
    await account.vault.update((contents) => putRegistration(contents, issuer));
    if (!stored) throw error;
    return attempt({ ...application, scopes }, undefined, stop);
  }
}

async function attempt(
  { account, authority, scopes, dpopKey }: Application,
  stored: Registration | undefined,
  stop: Cancellation,
): Promise<Granted> {
  const given = givenClient(account, authority);
  const lastUrl = given ? USUAL_REDIRECT_URL : stored?.redirectUrl;
  const redirect = account.options.grant === "device" ? undefined : await openRedirect(account, lastUrl);
  try {
    let registration: Registration | undefined;
    if (!given) {
      const isUsable = stored && canServe(stored, redirect?.url, scopes);
      registration = isUsable ? stored : await register(account, authority, redirect?.url, scopes);
    }
    const keep = async (kept?: Registration) => {
      if (registration) await account.vault.update((contents) => putRegistration(contents, authority.issuer, kept));
    };
    const client = given ?? (registration as Registration).client;
    const applicant = await createApplicant(account, authority, client, dpopKey);
    if (!redirect) {
      await keep(registration);
      return { ...(await deviceGrant(applicant, scopes, stop)), client };
    }

    // A server that has forgotten a client tells the person so, and never calls back. The registration is therefore
    // out of the store until an answer shows that it still holds, so that a second try starts afresh.
    if (registration === stored) await keep(undefined);
    const code = await obtainCode(applicant, redirect, scopes, stop).catch(async (error) => {
      if (oauthErrorOf(error) === "access_denied") await keep(registration);
      throw error;
    });
    await keep(registration);
    return { ...(await requestTokens(applicant, "authorization_code", code)), client };
  } finally {
    redirect?.callback?.close();
  }
}
