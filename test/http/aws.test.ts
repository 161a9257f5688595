import { hash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromNodeProviderChain } from "@aws-sdk/credential-providers";
import test from "ava";
import { credentialChainOptions, overTransport } from "../../src/http/aws.js";
import { temporaryFolder } from "../support/process.js";

// The SDK finds its files through the process's own variables.
const home = temporaryFolder();
for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) delete process.env[name];
Object.assign(process.env, {
  HOME: home,
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
});

const startUrl = "https://sso.example.test/start";
mkdirSync(join(home, ".aws/sso/cache"), { recursive: true });
writeFileSync(
  join(home, `.aws/sso/cache/${hash("sha1", startUrl)}.json`),
  JSON.stringify({ accessToken: "sso-token", expiresAt: "2999-01-01T00:00:00Z" }),
);
writeFileSync(
  join(home, ".aws/config"),
  `[profile sso]
sso_start_url = ${startUrl}
sso_region = eu-north-1
sso_account_id = 111122223333
sso_role_name = reader
[profile role]
source_profile = sso
role_arn = arn:aws:iam::111122223333:role/state
`,
);

/** Nothing is sent: the stub answers in the transport's place, and lists the hosts that were asked. */
async function hostsAsked(sts) {
  const hosts = [];
  const roleCredentials = { accessKeyId: "a", secretAccessKey: "b", sessionToken: "c", expiration: 4e12 };
  const keys = "<AccessKeyId>d</AccessKeyId><SecretAccessKey>e</SecretAccessKey>";
  const assumed = `<AssumeRoleResponse><AssumeRoleResult><Credentials>${keys}</Credentials></AssumeRoleResult></AssumeRoleResponse>`;
  async function send({ url, method }) {
    hosts.push(url.host);
    return {
      status: 200,
      headers: {},
      body: Buffer.from(method === "GET" ? JSON.stringify({ roleCredentials }) : assumed),
    };
  }
  await fromNodeProviderChain({ profile: "role", ...credentialChainOptions(overTransport({ send }), sts) })();
  return hosts;
}

test("an SSO token goes to its own region, and only the role is assumed in ours or at our endpoint", async (t) => {
  const portal = "portal.sso.eu-north-1.amazonaws.com";

  t.deepEqual(await hostsAsked({ region: "us-west-2" }), [portal, "sts.us-west-2.amazonaws.com"]);
  t.deepEqual(await hostsAsked({ region: "us-west-2", endpoint: "http://127.0.0.1:1" }), [portal, "127.0.0.1:1"]);
});
