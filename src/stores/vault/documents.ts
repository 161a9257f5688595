import { canonicalJson, givenValue } from "../../secrets/canonical.js";
import {
  type Credential,
  type CredentialType,
  documentOf,
  type SecretVersion,
  textMember,
} from "../../secrets/credential.js";
import { ExactNumber, isJsonObject, type Json, type JsonObject } from "../../secrets/json.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../errors.js";

// Vault keeps untyped maps. A type follows from the keys alone, so secrets that other tools wrote read as they are.

function typeOf(data: JsonObject): CredentialType {
  const keys = Object.keys(data);
  if (Object.values(data).some((member) => typeof member !== "string")) return "json";
  const is = (required: string[], optional: string[] = []) =>
    required.every((key) => keys.includes(key)) &&
    keys.every((key) => required.includes(key) || optional.includes(key));

  if (is(["value"])) return "value";
  if (is(["password"])) return "password";
  if (is(["username", "password"], ["password_hash"])) return "user";
  if (is(["certificate"], ["ca", "private_key"])) return "certificate";
  if (!is(["public_key"], ["private_key", "public_key_fingerprint"]) && !is(["private_key"])) return "json";
  const isSsh =
    /^\s*(ssh|ecdsa|sk)-/.test(textMember(data, "public_key") ?? "") ||
    textMember(data, "private_key")?.includes("OPENSSH");
  return isSsh ? "ssh" : "rsa";
}

export function fromData(data: JsonObject): Credential & { field?: string } {
  const type = typeOf(data);
  if (type === "value" || type === "password") return { type, field: type, value: new Plaintext(data[type] ?? "") };
  return { type, value: new Plaintext(data) };
}

export function toData(credential: Credential): JsonObject {
  const value = givenValue(credential);
  if (!isJsonObject(value)) return { [credential.type === "password" ? "password" : "value"]: value };
  // Without the key, a user would read back as a password.
  return credential.type === "user" ? { username: "", ...value } : value;
}

export function hasValue(version: SecretVersion, credential: Credential): boolean {
  return canonicalJson(documentOf(version)) === canonicalJson(toData(credential));
}

function hasExactNumber(value: Json): boolean {
  if (value instanceof ExactNumber) return true;
  return typeof value === "object" && value !== null && Object.values(value).some(hasExactNumber);
}

export function requireStorable(name: string, credential: Credential): void {
  const data = toData(credential);
  if (hasExactNumber(data)) {
    throw new StoreError(
      "refused",
      `The value for ${quoted(name)} holds a number that Vault would round, as it keeps numbers as 64-bit floats. ` +
        "Give that number as a string.",
    );
  }
  if (credential.type === "certificate" && "ca_name" in data) {
    throw new StoreError(
      "unsupported",
      `The value for ${quoted(name)} has ca_name, which only CredHub resolves. Give the CA's certificate in ca.`,
    );
  }
}
