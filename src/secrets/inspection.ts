import type { X509Certificate } from "node:crypto";
import { type Credential, type SecretVersion, textMember } from "./credential.js";
import { type KeyShape, shapeOfKey, shapeOfKeyText } from "./key-shape.js";
import { passwordParametersMet } from "./password-rules.js";
import { parseCertificates } from "./public-parts.js";
import { keyLengths, type Recipe, type SshParameters } from "./recipe.js";
import { parseSshLine } from "./ssh-public-key.js";

// Neither store reports how a secret was generated, so these functions work that out from its value.

export function certificateOf({ value }: Credential): X509Certificate | undefined {
  return parseCertificates(textMember(value.reveal(), "certificate") ?? "")[0];
}

export const sha256Of = (credential: Credential) => certificateOf(credential)?.fingerprint256.replaceAll(":", "") ?? "";

export function trustBundle(...versions: (Credential | undefined)[]): string {
  return versions.map((version) => version && certificateOf(version)).join("");
}

export function isSignedBy(leaf: Credential, authority: Credential): boolean {
  const signer = certificateOf(authority);
  return signer !== undefined && certificateOf(leaf)?.verify(signer.publicKey) === true;
}

/** Signing needs a CA together with its key, so a copy of its certificate alone does not count. */
export function canSign(credential: Credential): boolean {
  return certificateOf(credential)?.ca === true && Boolean(textMember(credential.value.reveal(), "private_key"));
}

export function isSameCertificate(one: Credential, other: Credential): boolean {
  const fingerprint = certificateOf(one)?.fingerprint256;
  return fingerprint !== undefined && fingerprint === certificateOf(other)?.fingerprint256;
}

/**
 * A certificate counts as set by hand only if that is known. Giving a generated one its metadata back takes a write
 * that CredHub records as set by hand, so every version in `history` that holds the same certificate is asked.
 */
export function wasSetByHand(version: SecretVersion, history: SecretVersion[]): boolean {
  const isGenerated = ({ generated, records }: SecretVersion) => generated || records?.recipe;
  const copies = [version, ...history.filter((other) => isSameCertificate(other, version))];
  return version.generated === false && !copies.some(isGenerated);
}

/** The credential may be a certificate, an RSA key or an SSH key. The shape is undefined if no key can be read. */
export function keyShapeOf(credential: Credential): KeyShape | undefined {
  const certificate = credential.type === "certificate" ? certificateOf(credential) : undefined;
  if (certificate) return shapeOfKey(certificate.publicKey);
  const shapeIn = (member: string) => shapeOfKeyText(textMember(credential.value.reveal(), member) ?? "");
  return shapeIn("public_key") ?? shapeIn("private_key");
}

/** The length is in bits, and is undefined for a key that has no modulus, such as an elliptic-curve key. */
export function keyLengthOf(credential: Credential): number | undefined {
  return keyShapeOf(credential)?.bits;
}

export function passwordOf({ value }: Credential): string {
  const stored = value.reveal();
  return typeof stored === "string" ? stored : (textMember(stored, "password") ?? "");
}

/** A parameter is unmet only if the recipe states it and the value plainly does not meet it. */
export function unmetParameters(recipe: Recipe, credential: Credential): string[] {
  return Object.entries(parametersMet(recipe, credential))
    .filter(([name, isMet]) => !isMet && name in recipe.parameters)
    .map(([name]) => name);
}

function parametersMet(recipe: Recipe, credential: Credential): Record<string, boolean> {
  switch (recipe.type) {
    case "password":
      return passwordParametersMet(passwordOf(credential), recipe.parameters);
    case "user":
      return {
        ...passwordParametersMet(passwordOf(credential), recipe.parameters),
        username: textMember(credential.value.reveal(), "username") === recipe.parameters.username,
      };
    default: {
      const { key_algorithm, key_length } = recipe.parameters;
      const shape = key_algorithm || key_length ? keyShapeOf(credential) : undefined;
      return {
        key_algorithm: shape?.algorithm === key_algorithm,
        key_length: !key_length || shape?.bits === key_length,
      };
    }
  }
}

/** The parameters would generate another key pair of the same kind. They are undefined if no recipe makes that kind. */
export function keyParameters(credential: Credential): SshParameters | undefined {
  const { algorithm, bits } = keyShapeOf(credential) ?? {};
  const ssh_comment = parseSshLine(textMember(credential.value.reveal(), "public_key") ?? "")?.comment;
  const comment = ssh_comment ? { ssh_comment } : {};
  if (algorithm && algorithm !== "rsa") return { key_algorithm: algorithm, ...comment };
  const key_length = keyLengths.find((allowed) => allowed === bits);
  return algorithm && key_length && { key_length, ...comment };
}

/** CredHub generates a private key in only one form, which is RSA in PKCS #1. */
export function hasCredhubKeyForm({ value }: Credential): boolean {
  return textMember(value.reveal(), "private_key")?.startsWith("-----BEGIN RSA PRIVATE KEY-----\n") === true;
}
