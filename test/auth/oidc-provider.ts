// A certified OpenID provider on loopback, with its own development pages for signing in and consenting.
import { exportJWK, generateKeyPair } from "jose";
import Provider from "oidc-provider";
import { listening } from "./issuer.js";

export const MACHINE = { clientId: "nightly-job", clientSecret: "a secret: with+odd/characters" };

export async function startProvider({ format = "jwt" } = {}) {
  const { privateKey } = await generateKeyPair("ES256", { extractable: true });
  let handle;
  const url = await listening((request, response) => handle(request, response));
  const state = { url, lifeSeconds: 600, grantTypes: [] };
  const provider = new Provider(url, {
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: ["a key for the cookies of this test"] },
    clientDefaults: { id_token_signed_response_alg: "ES256" },
    clients: [
      {
        client_id: MACHINE.clientId,
        client_secret: MACHINE.clientSecret,
        grant_types: ["client_credentials"],
        response_types: [],
      },
    ],
    ttl: { AccessToken: () => state.lifeSeconds },
    features: {
      registration: { enabled: true },
      revocation: { enabled: true },
      introspection: { enabled: true },
      clientCredentials: { enabled: true },
      deviceFlow: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_context, audience) => ({
          audience,
          scope: "read write",
          accessTokenFormat: format,
          jwt: { sign: { alg: "ES256" } },
        }),
      },
    },
  });
  provider.on("grant.success", ({ oidc }) => state.grantTypes.push(oidc.params.grant_type));
  // It names no interval for the device flow, which would mean a poll every 5 s.
  provider.use(async (context, next) => {
    await next();
    if (context.body?.device_code) context.body.interval = 1;
  });
  handle = provider.callback();
  return state;
}
