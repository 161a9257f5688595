// Parameter names are the resources' argument names, and CredHub's where it has them. An absent one takes its default.

export const keyAlgorithms = ["rsa", "ecdsa-p256", "ecdsa-p384", "ed25519"] as const;
export type KeyAlgorithm = (typeof keyAlgorithms)[number];

export const keyLengths = [2048, 3072, 4096] as const;
export const passwordLength = { min: 4, max: 200, default: 30 } as const;
/**
 * No argument may ask for more than `passwordLength.max`, but a password that is already longer keeps its length when
 * it is rotated, up to this limit.
 */
export const longestKeptPassword = 1024;
export const certificateDays = { min: 1, max: 3650, default: 365 } as const;

export const keyUsages = [
  "digital_signature",
  "non_repudiation",
  "key_encipherment",
  "data_encipherment",
  "key_agreement",
  "key_cert_sign",
  "crl_sign",
  "encipher_only",
  "decipher_only",
] as const;

export const extendedKeyUsages = [
  "server_auth",
  "client_auth",
  "code_signing",
  "email_protection",
  "timestamping",
] as const;

export type PasswordParameters = {
  length?: number;
  exclude_upper?: boolean;
  exclude_lower?: boolean;
  exclude_number?: boolean;
  include_special?: boolean;
  override_special?: string;
  min_upper?: number;
  min_lower?: number;
  min_numeric?: number;
  min_special?: number;
};

export type UserParameters = PasswordParameters & { username?: string };
export type KeyParameters = { key_algorithm?: KeyAlgorithm; key_length?: number };
export type SshParameters = KeyParameters & { ssh_comment?: string };

export type CertificateParameters = KeyParameters & {
  common_name?: string;
  organization?: string;
  organization_unit?: string;
  locality?: string;
  state?: string;
  country?: string;
  alternative_names?: string[];
  key_usage?: (typeof keyUsages)[number][];
  extended_key_usage?: (typeof extendedKeyUsages)[number][];
  /** The duration is in days. */
  duration?: number;
  /** The stored CA of this name signs the certificate. */
  ca?: string;
  is_ca?: boolean;
  self_sign?: boolean;
};

/** A recipe says how to generate a secret. */
export type Recipe =
  | { type: "password"; parameters: PasswordParameters }
  | { type: "user"; parameters: UserParameters }
  | { type: "rsa"; parameters: KeyParameters }
  | { type: "ssh"; parameters: SshParameters }
  | { type: "certificate"; parameters: CertificateParameters };
