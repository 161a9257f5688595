import { fromNodeProviderChain, fromTemporaryCredentials } from "@aws-sdk/credential-providers";
import aws4 from "aws4";
import { credentialChainOptions, overTransport, safeReason } from "../../http/aws.js";
import { Transport } from "../../http/transport.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../errors.js";
import type { Lifetime } from "../store.js";
import type { VaultSettings } from "./settings.js";

interface AwsOptions {
  roleArn: string | undefined;
  region: string | undefined;
  serverId: string | undefined;
}

const body = "Action=GetCallerIdentity&Version=2011-06-15";
const base64 = (text: string) => Buffer.from(text).toString("base64");

/** An AWS IAM login consists of a signed STS request, which Vault sends on to learn who signed it. */
export async function signCallerIdentity(
  options: AwsOptions,
  settings: VaultSettings,
  lifetime: Lifetime,
): Promise<Record<string, string>> {
  const { region, serverId } = options;
  const host = region ? `sts.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}` : "sts.amazonaws.com";
  const headers = {
    "Content-Type": "application/x-www-form-urlencoded; charset=utf-8",
    ...(serverId ? { "X-Vault-AWS-IAM-Server-ID": serverId } : {}),
  };
  const request = { service: "sts", region: region ?? "us-east-1", host, method: "POST", path: "/", headers, body };
  const signed = aws4.sign(request, await credentials(options, settings, lifetime));
  const listed = Object.entries(signed.headers ?? {}).map(([name, value]) => [name, [String(value)]]);
  return {
    iam_http_request_method: "POST",
    iam_request_url: base64(`https://${host}/`),
    iam_request_body: base64(body),
    iam_request_headers: base64(JSON.stringify(Object.fromEntries(listed))),
  };
}

/** If the role cannot be assumed the login fails: it never goes on as the ambient identity. */
async function credentials({ roleArn, region }: AwsOptions, settings: VaultSettings, lifetime: Lifetime) {
  const { environment } = settings.sources;
  const variable = (name: string) => environment.get(name)?.text.trim();
  const transport = new Transport({
    tls: {},
    proxy: { variables: environment.variables },
    timeoutMilliseconds: settings.timeoutMilliseconds,
    ...lifetime,
  });
  const client = overTransport(transport);
  const sts = { region: region ?? "us-east-1", endpoint: variable("AWS_ENDPOINT_URL_STS") };
  const [accessKeyId, secretAccessKey] = [variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")];
  const ambient =
    accessKeyId && secretAccessKey
      ? async () => ({ accessKeyId, secretAccessKey, sessionToken: variable("AWS_SESSION_TOKEN") })
      : fromNodeProviderChain({ profile: variable("AWS_PROFILE"), ...credentialChainOptions(client, sts) });

  const step = async <T>(work: Promise<T>, failure: string, next: string) =>
    work.catch((error: unknown) => {
      lifetime.signal.throwIfAborted();
      throw new StoreError("login", `${failure} (${safeReason(error)}). ${next}`);
    });
  try {
    const masterCredentials = await step(
      ambient(),
      "No AWS credentials were found for Vault's aws login",
      "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.",
    );
    if (!roleArn) return masterCredentials;
    const params = { RoleArn: roleArn, RoleSessionName: "terraform-provider-credhub", DurationSeconds: 900 };
    const assuming = fromTemporaryCredentials({ masterCredentials, params, clientConfig: { ...client, ...sts } })();
    return await step(
      assuming,
      `The AWS role ${quoted(roleArn)} could not be assumed`,
      "Check the ARN and the role's trust policy.",
    );
  } finally {
    transport.close();
  }
}
