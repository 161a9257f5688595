import { DiagnosticError } from "../../framework/diagnostics.js";
import { type Attribute, attribute, type Schema } from "../../framework/schema.js";
import { Dynamic, isList, isObject, type Value } from "../../framework/values.js";
import {
  type CredentialType,
  credentialTypes,
  documentOf,
  type SecretVersion,
  textMember,
} from "../../secrets/credential.js";
import { goJson, goStringMap } from "../../secrets/go-format.js";
import { isJsonObject, stringifyJson } from "../../secrets/json.js";
import { quoted } from "../../secrets/text.js";
import { toDynamic } from "../dynamic-json.js";
import { publicSchema } from "../version-attributes.js";

export interface SecretPart {
  /** The ephemeral resource has the attribute in this form. The data source makes it dynamic, so as to seal it. */
  attribute: Attribute<unknown, "optional" | "computed">;
  extract(version: SecretVersion, key: string | null): Value;
}

/** A kind is one way to look at a secret, and gives both a data source and an ephemeral resource. */
export interface Kind {
  name: string;
  reads: string;
  types: readonly CredentialType[];
  /** A keyed kind has `key`, which can pick one field out of any structured secret. */
  keyed?: boolean;
  publicParts: Schema;
  secretParts: Record<string, SecretPart>;
}

const member = (key: string, description: string): SecretPart => ({
  attribute: attribute.string(description),
  extract: (version) => textMember(documentOf(version), key) ?? "",
});

const text = (description: string): SecretPart => ({
  attribute: attribute.string(description),
  extract(version, key) {
    const stored = version.value.reveal();
    if (typeof stored === "string" && (key === null || key === version.type)) return stored;
    const document = documentOf(version);
    const field = key !== null && isJsonObject(document) && Object.hasOwn(document, key) ? document[key] : null;
    if (field !== null && field !== undefined) return typeof field === "string" ? field : stringifyJson(field);
    throw new DiagnosticError(
      "No such key in the secret",
      `${quoted(version.name)} has no field ${quoted(key ?? "")}, or it is null. ` +
        "Check the spelling of key, which is case-sensitive.",
      ["key"],
    );
  },
});

const { username, certificate, ca, chain, expiry_date, public_key, public_key_fingerprint } = publicSchema;
const ca_name = attribute
  .string("Always empty: the stores do not report it. Kept for existing configurations.")
  .computed();
const trust_bundle = attribute
  .string(
    "What to trust for this CA: `certificate`, its transitional version during `rotate-ca`, " +
      "and any replaced version that a stored certificate still needs. " +
      "With `cred_id` or `versions_back`, that version alone.",
  )
  .computed();
const private_key = member("private_key", "The private key, as PEM.");

export const kinds: Kind[] = [
  {
    name: "value",
    reads: "a value, a password, or one field of a structured secret",
    types: ["value", "password"],
    keyed: true,
    publicParts: {},
    secretParts: { value: text("The value.") },
  },
  {
    name: "password",
    reads: "a password, a value, or one field of a structured secret",
    types: ["password", "value"],
    keyed: true,
    publicParts: {},
    secretParts: { password: text("The password.") },
  },
  {
    name: "user",
    reads: "a user name with its password",
    types: ["user"],
    publicParts: { username },
    secretParts: { password: member("password", "The user's password.") },
  },
  {
    name: "json",
    reads: "any secret as a JSON document",
    types: credentialTypes,
    publicParts: {},
    secretParts: {
      json: {
        attribute: attribute.string('The document as JSON text. A bare string is wrapped as `{"value": …}`.'),
        extract: (version) => goJson(documentOf(version), "\t"),
      },
      data: {
        attribute: attribute.dynamic("The document with its real types."),
        extract: (version) => toDynamic(documentOf(version)),
      },
    },
  },
  {
    name: "certificate",
    reads: "a certificate with its private key",
    types: ["certificate"],
    publicParts: { certificate, ca, chain, ca_name, expiry_date, trust_bundle },
    secretParts: { private_key },
  },
  {
    name: "rsa",
    reads: "an RSA key pair",
    types: ["rsa", "ssh"],
    publicParts: { public_key },
    secretParts: { private_key },
  },
  {
    name: "ssh",
    reads: "an SSH key pair",
    types: ["ssh", "rsa"],
    publicParts: { public_key, public_key_fingerprint },
    secretParts: { private_key },
  },
  {
    name: "generic",
    reads: "any secret as a map of strings",
    types: credentialTypes,
    publicParts: {},
    secretParts: {
      credential: {
        attribute: attribute.stringMap(
          "The secret's fields. Nested values are JSON text, and a bare string is under `value`.",
        ),
        extract: (version) => goStringMap(documentOf(version)),
      },
    },
  },
];

export function asDynamic({ attribute }: SecretPart, value: Value): Dynamic {
  return value instanceof Dynamic ? value : new Dynamic(attribute.spec.type, value);
}

function isNormalised(value: Value): boolean {
  if (typeof value === "string") return value === value.normalize("NFC");
  if (value instanceof Dynamic) return isNormalised(value.value);
  if (isList(value)) return value.every(isNormalised);
  return !isObject(value) || Object.entries(value).flat().every(isNormalised);
}

/** Hosts convert every string to NFC, which would silently turn a password in another form into a different one. */
export function requireNormalised(name: string, delivered: Value): void {
  if (isNormalised(delivered)) return;
  throw new DiagnosticError(
    "The host would alter this secret",
    `${quoted(name)} holds Unicode that is not in normal form C (NFC), to which Terraform and OpenTofu convert ` +
      "all text, so consumers would get other bytes than those stored. Store it in NFC or in base64. " +
      "If you need only another of its fields, read that with key.",
  );
}
