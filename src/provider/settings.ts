import { attribute } from "../framework/schema.js";
import { durationHelp, parseDuration } from "../secrets/duration.js";

export const checkDuration = (text: string) =>
  text === "" || parseDuration(text) !== undefined ? undefined : durationHelp;

export const settingsSchema = {
  credhub_server: attribute.string("CredHub's address, always reached over https. Variable: `CREDHUB_SERVER`."),
  client_id: attribute.string("The UAA client to log in as, or through. Variable: `CREDHUB_CLIENT`."),
  client_secret: attribute.string("The UAA client's secret. Variable: `CREDHUB_SECRET`.").sensitive(),
  username: attribute.string("The UAA user to log in as. A user wins over a client. Variable: `CREDHUB_USERNAME`."),
  password: attribute.string("The UAA user's password. Variable: `CREDHUB_PASSWORD`.").sensitive(),
  client_cert: attribute.string(
    "A certificate for mutual TLS with CredHub, as PEM or a file's path. Variable: `CREDHUB_CLIENT_CERT`.",
  ),
  client_key: attribute
    .string("The private key of `client_cert`, as PEM or a file's path. Variable: `CREDHUB_CLIENT_KEY`.")
    .sensitive(),
  ca_cert: attribute.string(
    "One or more CAs to trust for CredHub and UAA besides the public ones, as PEM or a file's path. Variable: `CREDHUB_CA_CERT`.",
  ),
  skip_ssl_validation: attribute.bool(
    "Accept any TLS certificate from CredHub and UAA. Anyone on the network path can then read your secrets.",
  ),
  proxy: attribute
    .string(
      "`socks5://host:port` or `ssh+socks5://user@host:port?private-key=PATH`, for CredHub and UAA. Variable: `CREDHUB_PROXY`.",
    )
    .sensitive(),
  timeout: attribute.string(
    "The deadline for one request, its retries included. Default `45s`. Variables: `CREDHUB_HTTP_TIMEOUT`, `VAULT_CLIENT_TIMEOUT`.",
    { check: checkDuration },
  ),
  plaintext_in_state: attribute.bool(
    "Let data sources return secrets, and `credhub_generic` take them, although they are then saved in state and plan files. Default `false`.",
  ),
  fingerprint_mode: attribute.string(
    "`version` (default): a fingerprint changes with every version. `hmac`: it changes only with the value, and needs a key in `CREDHUB_FINGERPRINT_KEY`.",
    { oneOf: ["version", "hmac"] },
  ),
};
