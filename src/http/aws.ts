// The AWS SDK's clients send their requests over our transport, for its proxies, deadlines and abort.
import { Readable } from "node:stream";
import { type fromIni, fromTemporaryCredentials, fromWebToken } from "@aws-sdk/credential-providers";
import { HttpError } from "./errors.js";
import type { Transport } from "./transport.js";

interface SdkRequest {
  method: string;
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query?: Record<string, string>;
  headers: Record<string, string>;
  body?: string | Buffer;
}

/**
 * Returns the settings that every SDK client gets. The transport repeats a request that got no reply. The SDK decides
 * on those that got one, because it knows AWS's error codes, corrects a skewed clock and signs each attempt anew.
 */
export function overTransport(transport: Pick<Transport, "send">) {
  const requestHandler = {
    async handle({ method, protocol, hostname, port, path, query, headers, body }: SdkRequest) {
      const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ""}${path}`);
      // URLSearchParams writes a space as "+", but the request was signed with "%20".
      url.search = new URLSearchParams(query).toString().replaceAll("+", "%20");
      const reply = await transport.send({ method, url, headers, body, isFinal: () => true });
      return { response: { statusCode: reply.status, headers: reply.headers, body: Readable.from([reply.body]) } };
    },
  };
  return { requestHandler };
}

export type AwsClientSettings = ReturnType<typeof overTransport>;

/** Returns the options of the SDK's profile and default credential chains. `sts` says where roles are assumed. */
export function credentialChainOptions(
  clientConfig: AwsClientSettings,
  sts: { region: string | undefined; endpoint: string | undefined },
): NonNullable<Parameters<typeof fromIni>[0]> {
  // Whatever is in clientConfig reaches the SSO client too, and would send its token to another region or service.
  const options = { clientConfig, parentClientConfig: { region: sts.region } };
  if (!sts.endpoint) return options;
  const stsConfig = { ...clientConfig, ...sts };
  return {
    ...options,
    roleAssumer: (masterCredentials, params) =>
      fromTemporaryCredentials({ masterCredentials, params, clientConfig: stsConfig })(),
    roleAssumerWithWebIdentity: ({ RoleArn = "", RoleSessionName, WebIdentityToken = "" }) =>
      fromWebToken({
        roleArn: RoleArn,
        roleSessionName: RoleSessionName,
        webIdentityToken: WebIdentityToken,
        clientConfig: stsConfig,
      })(),
  };
}

/** Returns only the name of an SDK error, because its message can quote a server's reply or a credentials file. */
export function safeReason(error: unknown): string {
  if (error instanceof HttpError) return error.message;
  return error instanceof Error && /^\w{1,50}$/.test(error.name) ? error.name : "no reason given";
}
