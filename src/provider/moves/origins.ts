import * as v from "valibot";
import type { MoveSource } from "../../framework/definitions.js";
import { type Credential, type CredentialType, credentialTypes } from "../../secrets/credential.js";
import { isJsonObject, type Json, JsonError, type JsonObject, parseJson } from "../../secrets/json.js";
import { Plaintext } from "../../secrets/plaintext.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import { unreadableOrigin, unsupportedOrigin } from "./messages.js";
import type { Origin } from "./schema.js";

// This file knows the state of hashicorp's random, tls and vault providers.

type Attributes = Record<string, string | undefined>;

export interface Wanted {
  type: CredentialType;
  username?: string | undefined;
}

interface OriginType {
  /** The origin can become a secret of any of these types. */
  becomes: readonly CredentialType[];
  /** These attributes hold the origin's value, so the move keeps them. */
  kept: string[];
  /** These attributes make up the name of the origin's secret. An origin without them has its value in state alone. */
  nameParts?: string[];
  /** The first spelling of the value is the one to write. The rest are how others may have stored the same value. */
  spell(attributes: Attributes, wanted: Wanted): Json[];
}

const randomPassword: OriginType = {
  becomes: ["password", "user", "value"],
  kept: ["result"],
  spell: ({ result = "" }, { type, username = "" }) => [type === "user" ? { username, password: result } : result],
};

const tlsPrivateKey: OriginType = {
  becomes: ["rsa", "ssh", "value"],
  kept: [
    "algorithm",
    "private_key_pem",
    "private_key_pem_pkcs8",
    "private_key_openssh",
    "public_key_pem",
    "public_key_openssh",
  ],
  spell(attributes, { type }) {
    const { algorithm, private_key_pem: pem, private_key_pem_pkcs8: pkcs8, private_key_openssh: openssh } = attributes;
    const isRsa = algorithm === "RSA";
    // Our own SSH keys are PEM if they are RSA, and otherwise in OpenSSH's format.
    const formats = type === "ssh" && !isRsa ? [openssh, pem, pkcs8] : [pem, pkcs8, openssh];
    const privateKeys = formats.filter((key) => key !== undefined);
    if (type === "value") return privateKeys;
    const publicKey = type === "ssh" ? attributes.public_key_openssh : isRsa && attributes.public_key_pem;
    if (!publicKey) return [];
    return privateKeys.flatMap((private_key): JsonObject[] => [
      { private_key, public_key: publicKey },
      { private_key, public_key: publicKey.trim() },
      { private_key },
    ]);
  },
};

const keyPair = { required: [], optional: ["public_key", "private_key"] };
const keysOfType = {
  value: { required: ["value"], optional: [] },
  password: { required: ["password"], optional: [] },
  user: { required: ["username", "password"], optional: ["password_hash"] },
  certificate: { required: ["certificate"], optional: ["ca", "private_key"] },
  rsa: keyPair,
  ssh: { ...keyPair, optional: [...keyPair.optional, "public_key_fingerprint"] },
};

function spellMap({ data_json = "" }: Attributes, { type }: Wanted): Json[] {
  const map = mapIn(data_json);
  if (!map) return [];
  if (type === "json") return [map];
  const { required, optional } = keysOfType[type];
  const allowed: string[] = [...required, ...optional];
  const entries = Object.entries(map);
  const fits =
    entries.length > 0 &&
    required.every((key) => key in map) &&
    entries.every(([key, member]) => allowed.includes(key) && typeof member === "string");
  if (!fits) return [];
  return [type === "value" || type === "password" ? (map[type] ?? "") : map];
}

function mapIn(text: string): JsonObject | undefined {
  try {
    const document = parseJson(text);
    return isJsonObject(document) ? document : undefined;
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

const vaultSecret = { becomes: credentialTypes, kept: ["data_json"], spell: spellMap };

const originTypes = new Map<string, OriginType>([
  ["random_password", randomPassword],
  ["tls_private_key", tlsPrivateKey],
  ["vault_kv_secret_v2", { ...vaultSecret, nameParts: ["mount", "name"] }],
  ["vault_generic_secret", { ...vaultSecret, nameParts: ["path"] }],
]);

const stateSchema = v.pipe(v.string(), v.parseJson(), v.record(v.string(), v.unknown()));

/** Only what is needed to store the value is taken from the other provider's state. The store is not read. */
export function readOrigin({ type, state }: MoveSource, kind: ResourceKind): Origin {
  const suits = ({ becomes }: OriginType) => !kind.isGenerated || becomes.some((other) => other === kind.type({}));
  const originType = originTypes.get(type);
  if (!originType || !suits(originType)) {
    const suitable = [...originTypes].flatMap(([name, candidate]) => (suits(candidate) ? [name] : []));
    throw unsupportedOrigin(type, kind.name, suitable);
  }

  const parsed = v.safeParse(stateSchema, new TextDecoder().decode(state));
  const textsOf = (names: string[]) =>
    names.flatMap((name): [string, string][] => {
      const value = parsed.success && parsed.output[name];
      return typeof value === "string" && value !== "" ? [[name, value]] : [];
    });
  const { kept, nameParts } = originType;
  const attributes = Object.fromEntries(textsOf(kept));
  if (!nameParts) {
    if (Object.keys(attributes).length === 0) throw unreadableOrigin(type);
    return { type, name: null, attributes };
  }
  const parts = textsOf(nameParts).map(([, part]) => part.replace(/^\/+|\/+$/g, ""));
  if (parts.length < nameParts.length) throw unreadableOrigin(type);
  return { type, name: `/${parts.join("/")}`, attributes };
}

/** A Vault secret that was given its value through a write-only argument has none in state. */
export const carriesValue = ({ attributes }: Origin) => Object.keys(attributes ?? {}).length > 0;

/** The spelling to write comes first. There is none if the value cannot be of the wanted type. */
export function spellingsOf({ type, attributes }: Origin, wanted: Wanted): Credential[] {
  const originType = originTypes.get(type ?? "");
  if (!originType?.becomes.includes(wanted.type)) return [];
  return originType
    .spell(attributes ?? {}, wanted)
    .map((value) => ({ type: wanted.type, value: new Plaintext(value) }));
}
