// Parameter names are CredHub's, which are also the resources' argument names. An absent one takes its default.

export const keyLengths = [2048, 3072, 4096] as const;
export const passwordLength = { min: 4, max: 200, default: 30 } as const;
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
};

export type UserParameters = PasswordParameters & { username?: string };
export type RsaParameters = { key_length?: number };
export type SshParameters = RsaParameters & { ssh_comment?: string };

export type CertificateParameters = RsaParameters & {
  common_name?: string;
  organization?: string;
  organization_unit?: string;
  locality?: string;
  state?: string;
  country?: string;
  alternative_names?: string[];
  key_usage?: (typeof keyUsages)[number][];
  extended_key_usage?: (typeof extendedKeyUsages)[number][];
  /** In days. */
  duration?: number;
  /** The name of the stored CA that signs. */
  ca?: string;
  is_ca?: boolean;
  self_sign?: boolean;
};

/** How to generate a secret. */
export type Recipe =
  | { type: "password"; parameters: PasswordParameters }
  | { type: "user"; parameters: UserParameters }
  | { type: "rsa"; parameters: RsaParameters }
  | { type: "ssh"; parameters: SshParameters }
  | { type: "certificate"; parameters: CertificateParameters };
