import { type CredentialType, credentialTypes } from "../../secrets/credential.js";
import { type Json, stringifyJson } from "../../secrets/json.js";
import { sha512Crypt } from "../../secrets/sha512-crypt.js";
import { fingerprintOfSshKey, parseSshLine, rsaBitsOfSshKey } from "../../secrets/ssh-public-key.js";
import { errors } from "../errors.js";
import { readObject, text } from "../request.js";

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
  recordedHash?: string,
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
      let hash = recordedHash;
      return {
        username: publicPart(username),
        password: secretPart(password),
        // Hashing is slow, so a loaded user is hashed only when it is first read.
        get password_hash() {
          hash ??= sha512Crypt(password);
          return hash;
        },
      };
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

// The functions below read an SSH public key as CredHub does. It looks at the first line only, and accepts any blob
// that starts with three fields, as an RSA key does.

function firstLine(publicKey: string) {
  const key = parseSshLine(publicKey.trimStart().split(/[\r\n]/, 1)[0] ?? "");
  return key?.runsIntoComment ? undefined : key;
}

export function sshFingerprint(publicKey: string): string | null {
  const key = firstLine(publicKey);
  return key && key.fields.length >= 3 ? fingerprintOfSshKey(key) : null;
}

export function sshKeyLength(publicKey: string): number | undefined {
  const key = firstLine(publicKey);
  return key && rsaBitsOfSshKey(key);
}

export function sshKeyComment(publicKey: string): string {
  return firstLine(publicKey)?.comment ?? "";
}
