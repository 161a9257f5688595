import { fromIni, fromNodeProviderChain, fromTemporaryCredentials, fromTokenFile } from "@aws-sdk/credential-providers";
import { EncryptionError } from "../../../encryption/errors.js";
import type { overTransport } from "../../../http/aws-handler.js";
import { HttpError } from "../../../http/errors.js";
import { quoted } from "../../../secrets/text.js";
import { Environment, invalid } from "../../../stores/setting-sources.js";

type Provider = ReturnType<typeof fromIni>;

/** The clients that fetch credentials share these settings with the bucket's client. */
interface ClientConfig {
  region: string | undefined;
  requestHandler: ReturnType<typeof overTransport>;
}

function staticKeys(environment: Environment): Provider | undefined {
  const [id, secret] = [environment.get("AWS_ACCESS_KEY_ID"), environment.get("AWS_SECRET_ACCESS_KEY")];
  const half = id ?? secret;
  if (!half) return undefined;
  if (!id || !secret) throw invalid(half, "is set alone. Set both the access key's id and its secret.");
  const sessionToken = environment.get("AWS_SESSION_TOKEN")?.text.trim();
  return async () => ({ accessKeyId: id.text.trim(), secretAccessKey: secret.text.trim(), sessionToken });
}

/** The SDK's own message is dropped, because it can quote a credentials file or a helper's output. */
function explaining(provider: Provider, failure: string, next: string): Provider {
  return (...args) =>
    provider(...args).catch((error: unknown) => {
      if (error instanceof EncryptionError) throw error;
      const name = error instanceof Error && /^\w{1,50}$/.test(error.name) ? error.name : "no reason given";
      const reason = error instanceof HttpError ? error.message : name;
      throw new EncryptionError(`${failure} (${reason}). ${next}`);
    });
}

/**
 * An identity that the STATE_ variables name never falls back to the ordinary one. The SDK asks again before temporary
 * credentials expire, so a long apply can still save its state.
 */
export function bucketCredentials(
  variables: NodeJS.ProcessEnv,
  profile: string | undefined,
  clientConfig: ClientConfig,
  stsEndpoint: string | undefined,
) {
  const own = new Environment(variables, "STATE_");
  const text = (name: string) => own.get(name)?.text.trim();
  const identity = explaining(
    staticKeys(own) ??
      (profile ? fromIni({ profile, clientConfig }) : undefined) ??
      staticKeys(new Environment(variables)) ??
      fromNodeProviderChain({ clientConfig }),
    "No AWS credentials were found for the bucket",
    "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or check their STATE_ forms.",
  );

  const [roleArn, tokenFile] = [text("AWS_ROLE_ARN"), own.get("AWS_WEB_IDENTITY_TOKEN_FILE")];
  if (tokenFile && !roleArn) throw invalid(tokenFile, "is set without a role. Set STATE_AWS_ROLE_ARN too.");
  if (!roleArn) return identity;
  const roleSessionName = text("AWS_ROLE_SESSION_NAME") ?? "credhub-tf";
  const params = { RoleArn: roleArn, RoleSessionName: roleSessionName, ExternalId: text("AWS_EXTERNAL_ID") };
  const sts = { ...clientConfig, endpoint: stsEndpoint };
  return explaining(
    tokenFile
      ? fromTokenFile({ webIdentityTokenFile: tokenFile.text.trim(), roleArn, roleSessionName, clientConfig: sts })
      : fromTemporaryCredentials({ masterCredentials: identity, params, clientConfig: sts }),
    `The AWS role ${quoted(roleArn)} could not be assumed`,
    "Check STATE_AWS_ROLE_ARN and the role's trust policy.",
  );
}
