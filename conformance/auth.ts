// The client for the suite's auth/* scenarios. They differ only in the credentials that they hand it.
import { type SignInOptions, signIn } from "mcp-millrace/auth";
import { createClient } from "mcp-millrace/client";

type Context = Record<string, string | undefined>;

function credentialsFor(scenario: string, context: Context): SignInOptions {
  const client = { clientId: context.client_id, clientSecret: context.client_secret };
  switch (scenario) {
    case "auth/basic-cimd":
      return { clientMetadataUrl: "https://conformance-test.local/client-metadata.json" };
    case "auth/client-credentials-basic":
    case "auth/client-credentials-jwt":
      return { grant: "client-credentials", ...client, privateKey: context.private_key_pem };
    case "auth/wif-jwt-bearer":
      return { grant: "jwt-bearer", ...client, assertion: context.valid_jwt };
    case "auth/enterprise-managed-authorization": {
      const provider = { idpIssuer: context.idp_issuer, idpClientId: context.idp_client_id };
      return { grant: "enterprise", ...client, ...provider, assertion: context.idp_id_token };
    }
    default:
      return client;
  }
}

export async function runAuthScenario(url: string, scenario: string, context: Context): Promise<void> {
  // The suite's authorization server asks nothing and redirects at once, so a fetch stands in for the browser.
  const auth = signIn({ store: "memory", openUrl: (page) => fetch(page), ...credentialsFor(scenario, context) });
  const client = createClient(url, { auth });
  try {
    for (const tool of await client.listTools()) await client.callTool(tool.name, {});
  } finally {
    await client.close();
  }
}
