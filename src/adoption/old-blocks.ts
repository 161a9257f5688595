import type { Credential } from "../secrets/credential.js";
import { JsonError, parseJson } from "../secrets/json.js";
import { Plaintext } from "../secrets/plaintext.js";
import { type Instance, textIn } from "./state.js";

// This file knows which blocks of hashicorp's random, tls and vault providers keep a secret in state.

export type Role = "password" | "key" | "request" | "certificate" | "writer" | "reader";

const roles = new Map<string, Role>([
  ["random_password", "password"],
  ["tls_private_key", "key"],
  ["tls_cert_request", "request"],
  ["tls_self_signed_cert", "certificate"],
  ["tls_locally_signed_cert", "certificate"],
  ["vault_kv_secret", "writer"],
  ["vault_kv_secret_v2", "writer"],
  ["vault_generic_secret", "writer"],
  ["data.vault_kv_secret", "reader"],
  ["data.vault_kv_secret_v2", "reader"],
  ["data.vault_generic_secret", "reader"],
]);

export const roleOf = ({ type }: Instance) => roles.get(type);

const productsByRole: Partial<Record<Role, string[]>> = {
  password: ["result", "bcrypt_hash"],
  key: [
    "private_key_pem",
    "private_key_pem_pkcs8",
    "private_key_openssh",
    "public_key_pem",
    "public_key_openssh",
    "public_key_fingerprint_md5",
    "public_key_fingerprint_sha256",
  ],
  certificate: ["cert_pem"],
};

/**
 * A generator's products are in the attributes that it computes, and that would change with a new value. Any other
 * block has none.
 */
export function productsOf(instance: Instance): string[] {
  const role = roleOf(instance);
  return (role && productsByRole[role]?.filter((attribute) => textIn(instance, attribute))) ?? [];
}

export const isPublicProduct = (attribute: string) => /^(public_key|cert_pem)/.test(attribute);

export const touchesVault = (instance: Instance) => roleOf(instance) === "writer" || roleOf(instance) === "reader";

/** The `_v2` types give a secret's mount and name apart, while the other types give one path. */
export function secretNameOf(instance: Instance): string {
  const parts = instance.type.endsWith("_v2") ? ["mount", "name"] : ["path"];
  return `/${parts.map((part) => textIn(instance, part).replace(/^\/+|\/+$/g, "")).join("/")}`;
}

/** A Vault block saves its map in state, unless the map was given through a write-only argument. */
export function savedValueOf(instance: Instance): Credential | undefined {
  const text = textIn(instance, "data_json");
  if (!text) return undefined;
  try {
    return { type: "json", value: new Plaintext(parseJson(text)) };
  } catch (error) {
    if (error instanceof JsonError) return { type: "value", value: new Plaintext(text) };
    throw error;
  }
}
