import { attribute, block } from "../framework/schema.js";
import { durationHelp, parseDuration } from "../secrets/duration.js";
import { vaultAuthMethods } from "../stores/arguments.js";
import { destroyPolicies } from "./lifecycle/destroy-policy.js";

export const checkDuration = (text: string) =>
  text === "" || parseDuration(text) !== undefined ? undefined : durationHelp;

const vaultSchema = {
  address: attribute.string("The server's address. Variable: `VAULT_ADDR`."),
  namespace: attribute.string("A namespace of Vault Enterprise or OpenBao. Variable: `VAULT_NAMESPACE`."),
  ca_cert: attribute.string(
    "The CAs to trust instead of the public ones, as PEM or a file's path. " +
      "Variables: `VAULT_CACERT`, `VAULT_CACERT_BYTES`, `VAULT_CAPATH`.",
  ),
  client_cert: attribute.string("A TLS client certificate, as PEM or a file's path. Variable: `VAULT_CLIENT_CERT`."),
  client_key: attribute.string("The private key of `client_cert`. Variable: `VAULT_CLIENT_KEY`.").sensitive(),
  tls_server_name: attribute.string(
    "The name to expect in the server's certificate. Variable: `VAULT_TLS_SERVER_NAME`.",
  ),
  skip_tls_verify: attribute.bool(
    "Accept any TLS certificate. Anyone on the network path can then read your secrets. Variable: `VAULT_SKIP_VERIFY`.",
  ),
  auth_method: attribute.string(
    `One of: ${vaultAuthMethods.join(", ")}. ` +
      "By default it follows from the credentials given. Variable: `VAULT_AUTH_METHOD`.",
    { oneOf: vaultAuthMethods },
  ),
  auth_mount: attribute.string(
    "Where the auth method is mounted. Default: the method's name. Variable: `VAULT_AUTH_MOUNT`.",
  ),
  auth_namespace: attribute.string(
    "The namespace to log in to, or `/` for the root. Default: `namespace`. Variable: `VAULT_AUTH_NAMESPACE`.",
  ),
  token: attribute.string("A token. Variable: `VAULT_TOKEN`.").sensitive(),
  token_file: attribute.string(
    "A file that holds a token, read again if the token is refused. Variable: `VAULT_TOKEN_FILE`.",
  ),
  role: attribute.string("The role for `jwt`, `kubernetes`, `cert` and `aws`. Variable: `VAULT_ROLE`."),
  role_id: attribute.string("An AppRole's role ID. Variable: `VAULT_ROLE_ID`."),
  secret_id: attribute.string("An AppRole's secret ID. Variable: `VAULT_SECRET_ID`.").sensitive(),
  jwt: attribute.string("The token for `jwt` or `kubernetes`. Variable: `VAULT_JWT`.").sensitive(),
  jwt_file: attribute.string(
    "A file that holds that token, read at each login. " +
      "For `kubernetes` it defaults to the service account's. Variable: `VAULT_JWT_FILE`.",
  ),
  username: attribute.string("The user for `userpass`. Variable: `VAULT_USERNAME`."),
  password: attribute.string("The user's password. Variable: `VAULT_PASSWORD`.").sensitive(),
  aws_role_arn: attribute.string("An AWS role to assume before the `aws` login. Variable: `VAULT_AWS_ROLE_ARN`."),
  aws_region: attribute.string(
    "The STS region that Vault is configured for. Default: the global endpoint. Variable: `VAULT_AWS_REGION`.",
  ),
  aws_header_value: attribute.string("The value of `X-Vault-AWS-IAM-Server-ID`. Variable: `VAULT_AWS_HEADER_VALUE`."),
};

export const settingsSchema = {
  vault: block(
    "Use Vault or OpenBao instead of CredHub. Writing needs KV version 2. Each `VAULT_` variable has a `BAO_` twin.",
    vaultSchema,
  ),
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
    "One or more CAs to trust for CredHub and UAA besides the public ones, as PEM or a file's path. " +
      "Variable: `CREDHUB_CA_CERT`.",
  ),
  skip_ssl_validation: attribute.bool(
    "Accept any TLS certificate from CredHub and UAA. Anyone on the network path can then read your secrets.",
  ),
  proxy: attribute
    .string(
      "`socks5://host:port`, `http://host:port` or " +
        "`ssh+socks5://user@host:port?private-key=PATH&known-hosts=PATH`, for CredHub and UAA. " +
        "Variable: `CREDHUB_PROXY`.",
    )
    .sensitive(),
  timeout: attribute.string(
    "The deadline for one request, its retries included. Default `45s`. " +
      "Variables: `CREDHUB_HTTP_TIMEOUT`, `VAULT_CLIENT_TIMEOUT`.",
    { check: checkDuration },
  ),
  plaintext_in_state: attribute.bool(
    "Let data sources return secrets, and `credhub_generic` take them, " +
      "although they are then saved in state and plan files. Default `false`.",
  ),
  on_destroy: attribute.string(
    "What becomes of a secret whose resource is destroyed, " +
      "if that sets no `on_destroy` and would otherwise remove it: `trash` (default), `delete` or `retain`. " +
      "It applies at once, with no apply first. Variable: `CREDHUB_ON_DESTROY`.",
    { oneOf: destroyPolicies },
  ),
  fingerprint_mode: attribute.string(
    "`version` (default): a fingerprint changes with every version. " +
      "`hmac`: it changes only with the value, and needs a key in `CREDHUB_FINGERPRINT_KEY`.",
    { oneOf: ["version", "hmac"] },
  ),
};
