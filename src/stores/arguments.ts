type Optional<T> = { [K in keyof T]?: T[K] | null };

type CredhubArguments = Optional<{
  credhub_server: string;
  client_id: string;
  client_secret: string;
  username: string;
  password: string;
  client_cert: string;
  client_key: string;
  ca_cert: string;
  skip_ssl_validation: boolean;
  proxy: string;
}>;

export type VaultArguments = Optional<{
  address: string;
  namespace: string;
  ca_cert: string;
  client_cert: string;
  client_key: string;
  tls_server_name: string;
  skip_tls_verify: boolean;
  auth_method: string;
  auth_mount: string;
  auth_namespace: string;
  token: string;
  token_file: string;
  role: string;
  role_id: string;
  secret_id: string;
  jwt: string;
  jwt_file: string;
  username: string;
  password: string;
  aws_role_arn: string;
  aws_region: string;
  aws_header_value: string;
}>;

export const vaultAuthMethods = ["token", "approle", "jwt", "kubernetes", "cert", "userpass", "aws"] as const;

const credhubArguments: (keyof CredhubArguments)[] = [
  "credhub_server",
  "client_id",
  "client_secret",
  "username",
  "password",
  "client_cert",
  "client_key",
  "ca_cert",
  "proxy",
];

export function givenCredhubArguments(args: { [K in keyof CredhubArguments]?: unknown }): string[] {
  return credhubArguments.filter((name) => args[name]);
}

/** These settings come from the provider block. Commands have no such block, and rely on the environment. */
export type StoreArguments = CredhubArguments & Optional<{ timeout: string; vault: VaultArguments }>;
