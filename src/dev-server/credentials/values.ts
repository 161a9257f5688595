import { type CredentialType, credentialTypes } from "../../secrets/credential.js";
import { type Json, stringifyJson } from "../../secrets/json.js";
import { errors } from "../errors.js";
import { readObject, text } from "../shape.js";
import { sha512Crypt } from "./sha512-crypt.js";
import { sshFingerprint } from "./ssh.js";

/** CredHub documents this limit, which is that of MySQL. */
const maxSecretBytes = 65_535;
const maxTextLength = 7000;

export function knownType(given: Json | undefined): CredentialType | undefined {
  return credentialTypes.find((type) => typeof given === "string" && type === given.toLowerCase());
}

export function validMetadata(metadata: Json | undefined): Json {
  if (metadata === undefined) return null;
  if (stringifyJson(metadata).length > maxTextLength) throw errors.metadataLength();
  return metadata;
}

/** The checked value is completed with its derived parts, such as a password's hash, because replies show them. */
export function validValue(
  type: Exclude<CredentialType, "certificate">,
  value: Json | undefined,
  hash: (password: string) => string = sha512Crypt,
): Json {
  if (value === undefined) throw errors.missingValue();
  switch (type) {
    case "value":
    case "password":
      if (typeof value !== "string") throw errors.malformed();
      if (!value) throw errors.missingValue();
      return secretPart(value);
    case "json":
      secretPart(stringifyJson(value));
      return value;
    case "user": {
      const { username, password } = readObject({ username: text, password: text, password_hash: text }, value);
      if (!password) throw errors.missingPassword();
      return { username: publicPart(username), password: secretPart(password), password_hash: hash(password) };
    }
    case "rsa":
      return keyPair(readObject({ public_key: text, private_key: text }, value));
    case "ssh": {
      const keys = keyPair(readObject({ public_key: text, private_key: text, public_key_fingerprint: text }, value));
      return { ...keys, public_key_fingerprint: keys.public_key && sshFingerprint(keys.public_key) };
    }
  }
}

export function secretPart(secret: string | undefined): string | null {
  if (secret && Buffer.byteLength(secret) > maxSecretBytes) throw errors.tooLarge();
  return secret || null;
}

function publicPart(part: string | undefined): string | null {
  if (part && part.length > maxTextLength) throw errors.tooLarge();
  return part || null;
}

function keyPair({ public_key, private_key }: { public_key?: string; private_key?: string }) {
  if (!public_key && !private_key) throw errors.missingKeys();
  return { public_key: publicPart(public_key), private_key: secretPart(private_key) };
}
