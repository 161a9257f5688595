// Builds the S3 client of an address: its endpoint, its region and the identity that it signs as.
import { S3Client } from "@aws-sdk/client-s3";
import {
  fromIni,
  fromNodeProviderChain,
  fromTemporaryCredentials,
  fromTokenFile,
  fromWebToken,
} from "@aws-sdk/credential-providers";
import { parseKnownFiles } from "@smithy/core/config";
import { EncryptionError } from "../../../encryption/errors.js";
import { type AwsClientSettings, credentialChainOptions, overTransport, safeReason } from "../../../http/aws.js";
import { Transport } from "../../../http/transport.js";
import { durationHelp, parseDuration } from "../../../secrets/duration.js";
import { quoted } from "../../../secrets/text.js";
import {
  Environment,
  invalid,
  parseAddress,
  parseFlag,
  readCertificates,
  type Setting,
  setting,
} from "../../../stores/setting-sources.js";
import { queryMap, querySetting, type S3Address } from "../../addresses/s3-address.js";
import { stateTransportSettings } from "../location.js";

type Provider = ReturnType<typeof fromIni>;

const maxAttempts = 10;

const textOf = (setting: Setting | undefined) => setting?.text.trim();

/** Looks up an AWS variable, whose STATE_ form wins. */
export const awsVariable = (variables: NodeJS.ProcessEnv, ...names: string[]) =>
  new Environment(variables, "STATE_").get(...names) ?? new Environment(variables).get(...names);

function parseRegion(region: Setting | undefined): string | undefined {
  if (region && !/^[a-z\d]+(-+[a-z\d]+)*$/i.test(region.text.trim()))
    throw invalid(region, "is not a region's name. Write it as eu-west-1, without quotes.");
  return textOf(region);
}

/** The profile and the files are those that the address or a STATE_ variable names, in place of the ordinary ones. */
const ownProfile = (address: S3Address, variables: NodeJS.ProcessEnv) => ({
  profile: textOf(querySetting(address, "profile") ?? new Environment(variables).get("STATE_AWS_PROFILE")),
  filepath: textOf(querySetting(address, "shared_credentials_files")),
  configFilepath: textOf(querySetting(address, "shared_config_files")),
});
type OwnProfile = ReturnType<typeof ownProfile>;

const ordinaryProfile = (variables: NodeJS.ProcessEnv) =>
  textOf(new Environment(variables).get("AWS_PROFILE", "AWS_DEFAULT_PROFILE"));

/** The SDK would look for an endpoint only in the ordinary profile, and for a region only in the usual files. */
async function serverInProfile(own: OwnProfile, variables: NodeJS.ProcessEnv) {
  const sections = await parseKnownFiles(own);
  const profile = sections[own.profile ?? ordinaryProfile(variables) ?? "default"] ?? {};
  const endpoint = sections[`services.${profile.services}`]?.["s3.endpoint_url"] ?? profile.endpoint_url;
  const isIgnored =
    (variables.AWS_IGNORE_CONFIGURED_ENDPOINT_URLS || profile.ignore_configured_endpoint_urls) === "true";
  return {
    region: setting("The AWS profile's region", profile.region),
    endpoint: isIgnored ? undefined : setting("The AWS profile's endpoint_url", endpoint),
  };
}

export async function connect(address: S3Address, variables: NodeJS.ProcessEnv) {
  const query = (name: string) => querySetting(address, name);
  const variable = (...names: string[]) => awsVariable(variables, ...names);
  const authorities = query("custom_ca_bundle") ?? variable("AWS_CA_BUNDLE");
  const tls = { authorities: authorities && readCertificates(authorities), skipVerify: parseFlag(query("insecure")) };
  const transport = new Transport({ tls, ...stateTransportSettings(variables) });
  const region = parseRegion(query("region") ?? variable("AWS_REGION", "AWS_DEFAULT_REGION"));
  const own = ownProfile(address, variables);
  const inProfile = await serverInProfile(own, variables);
  const endpoint =
    query("endpoint") ?? variable("AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL") ?? inProfile.endpoint;
  const stsEndpoint = variable("AWS_ENDPOINT_URL_STS", "AWS_STS_ENDPOINT", "AWS_ENDPOINT_URL");
  const sts = {
    region: parseRegion(query("sts_region")) ?? region,
    endpoint: stsEndpoint && parseAddress(stsEndpoint).href,
  };
  const shared = overTransport(transport);
  const identity = baseIdentity(variables, { ...own, ...credentialChainOptions(shared, sts) });
  // The SDK's notice about its future releases is of no use to the user of a bundled copy.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const client = new S3Client({
    ...shared,
    region: region ?? parseRegion(inProfile.region),
    profile: own.profile,
    maxAttempts,
    endpoint: endpoint && parseAddress(endpoint).href,
    forcePathStyle: parseFlag(query("use_path_style")),
    // The SDK asks again before temporary credentials expire, so a long apply can still save its state.
    credentials: assumedRole(address, variables, identity, { ...shared, ...sts }) ?? identity,
    // Every S3 server checks Content-MD5, whereas some refuse the SDK's newer checksums.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    expectContinueHeader: false,
  });
  // Where the state's profile has no endpoint, the SDK takes that of the ordinary one.
  const hasOwnEndpoint = Boolean(endpoint ?? (await client.config.serviceConfiguredEndpoint?.()));
  return { client, transport, tls, hasOwnEndpoint };
}

function staticKeys(environment: Environment): Provider | undefined {
  const id = environment.get("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY");
  const secret = environment.get("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY");
  const half = id ?? secret;
  if (!half) return undefined;
  if (!id || !secret) throw invalid(half, "is set alone. Set both the access key's id and its secret.");
  const sessionToken = textOf(environment.get("AWS_SESSION_TOKEN"));
  return async () => ({ accessKeyId: id.text.trim(), secretAccessKey: secret.text.trim(), sessionToken });
}

function explaining(provider: Provider, failure: string, next: string): Provider {
  return (...args) =>
    provider(...args).catch((error: unknown) => {
      throw error instanceof EncryptionError
        ? error
        : new EncryptionError(`${failure} (${safeReason(error)}). ${next}`);
    });
}

/** An identity that the STATE_ variables or the address name never falls back to the ordinary one. */
function baseIdentity(variables: NodeJS.ProcessEnv, options: OwnProfile & Parameters<typeof fromIni>[0]) {
  return explaining(
    staticKeys(new Environment(variables, "STATE_")) ??
      (options.profile ? fromIni(options) : undefined) ??
      staticKeys(new Environment(variables)) ??
      fromNodeProviderChain({ ...options, profile: ordinaryProfile(variables) }),
    "No AWS credentials were found for the bucket",
    "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or check their STATE_ forms.",
  );
}

function parseSeconds(duration: Setting | undefined): number | undefined {
  if (!duration) return undefined;
  const milliseconds = parseDuration(duration.text.trim());
  if (!milliseconds) throw invalid(duration, `is not a duration. ${durationHelp}`);
  return Math.round(milliseconds / 1000);
}

/** The role is assumed with a web identity token if there is one, and otherwise by `identity`. */
function assumedRole(
  address: S3Address,
  variables: NodeJS.ProcessEnv,
  identity: Provider,
  clientConfig: AwsClientSettings,
): Provider | undefined {
  const own = new Environment(variables, "STATE_");
  const query = (name: string) => querySetting(address, `assume_role.${name}`);
  const unlessEmpty = <T>(list: T[]) => (list.length > 0 ? list : undefined);
  const list = (name: string) => unlessEmpty(address.settings.getAll(`assume_role.${name}`));
  const role = query("role_arn") ?? own.get("AWS_ROLE_ARN");
  const [token, tokenFile] = [own.get("AWS_WEB_IDENTITY_TOKEN"), own.get("AWS_WEB_IDENTITY_TOKEN_FILE")];
  if (!role) {
    const name = [...address.settings.keys()].find((key) => key.startsWith("assume_role."));
    const stray = token ?? tokenFile ?? (name && { source: "The URL's assume_role", text: "" });
    if (stray) throw invalid(stray, "is set without a role. Set STATE_AWS_ROLE_ARN or assume_role.role_arn too.");
    return undefined;
  }

  const session = {
    roleArn: role.text.trim(),
    roleSessionName: textOf(query("session_name") ?? own.get("AWS_ROLE_SESSION_NAME")) ?? "credhub-tf",
    durationSeconds: parseSeconds(query("duration")),
    policy: textOf(query("policy")),
    policyArns: list("policy_arns")?.map((arn) => ({ arn })),
    clientConfig,
  };
  const params = {
    RoleArn: session.roleArn,
    RoleSessionName: session.roleSessionName,
    DurationSeconds: session.durationSeconds,
    Policy: session.policy,
    PolicyArns: session.policyArns,
    ExternalId: textOf(query("external_id") ?? own.get("AWS_EXTERNAL_ID")),
    SourceIdentity: textOf(query("source_identity")),
    Tags: unlessEmpty(queryMap(address, "assume_role.tags").map(([Key, Value]) => ({ Key, Value }))),
    TransitiveTagKeys: list("transitive_tag_keys"),
  };
  return explaining(
    (token && fromWebToken({ ...session, webIdentityToken: token.text.trim() })) ??
      (tokenFile && fromTokenFile({ ...session, webIdentityTokenFile: tokenFile.text.trim() })) ??
      fromTemporaryCredentials({ masterCredentials: identity, params, clientConfig }),
    `The AWS role ${quoted(session.roleArn)} could not be assumed`,
    "Check the role's ARN and its trust policy.",
  );
}
