// This file knows which blocks of hashicorp's random, tls and vault providers keep a secret in state.
import { isTooShort, Matcher } from "../scan/matcher.js";
import { secretParts } from "../scan/parts.js";
import { noPlace } from "../scan/places.js";
import { searchDocument } from "../scan/search.js";
import type { Credential } from "../secrets/credential.js";
import { JsonError, parseJson } from "../secrets/json.js";
import { Plaintext } from "../secrets/plaintext.js";
import { type Instance, textIn } from "./state.js";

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

const generatedByRole: Partial<Record<Role, string[]>> = {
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
 * A generator's values are in the attributes that it computes, and that would change with a new value. Any other
 * block has none.
 */
export function generatedAttributesOf(instance: Instance): string[] {
  const role = roleOf(instance);
  return (role && generatedByRole[role]?.filter((attribute) => textIn(instance, attribute))) ?? [];
}

export const isPublicAttribute = (attribute: string) => /^(public_key|cert_pem)/.test(attribute);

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

/** A generated value lists several attributes if they hold the same text. */
export interface GeneratedValue {
  generator: Instance;
  attributes: string[];
}

/** State records no expressions, so only a value itself can tell which generator made it. */
export class GeneratedValues {
  readonly #byText = new Map<string, GeneratedValue>();
  readonly #matcher = new Matcher<GeneratedValue>();
  readonly #short: [string, GeneratedValue][] = [];

  constructor(instances: Instance[]) {
    for (const generator of instances)
      for (const attribute of generatedAttributesOf(generator))
        this.#add(generator, attribute, textIn(generator, attribute));
  }

  /** A password must match exactly. Space around a key or a certificate means nothing, so there it is ignored. */
  equalTo(value: unknown): GeneratedValue | undefined {
    if (typeof value !== "string") return undefined;
    const generated = this.#byText.get(value) ?? this.#byText.get(value.trim());
    const isPadded = generated && roleOf(generated.generator) === "password" && !this.#byText.has(value);
    return isPadded ? undefined : generated;
  }

  /**
   * A generated value is found anywhere inside the value, in any encoding that `scan` knows. One that is too short
   * for `scan` is found only as plain text.
   */
  within(value: unknown): GeneratedValue[] {
    const long = searchDocument(value, this.#matcher, () => noPlace).map(({ target }) => target);
    const text = this.#short.length > 0 ? (JSON.stringify(value) ?? "") : "";
    const short = this.#short.filter(([written]) => text.includes(written)).map(([, generated]) => generated);
    return [...new Set([...long, ...short])];
  }

  #add(generator: Instance, attribute: string, given: string): void {
    const text = roleOf(generator) === "password" ? given : given.trim();
    const known = this.#byText.get(text);
    if (known?.generator === generator) known.attributes.push(attribute);
    if (known) return;
    const generated = { generator, attributes: [attribute] };
    this.#byText.set(text, generated);
    if (isTooShort(text)) this.#short.push([JSON.stringify(text).slice(1, -1), generated]);
    this.#matcher.add({ field: [], kind: "text", text }, generated);
    if (!attribute.startsWith("private_key")) return;
    for (const part of secretParts({ type: "value", value: new Plaintext(text) }))
      if (part.kind === "key") this.#matcher.add(part, generated);
  }
}
