import { createPublicKey, type X509Certificate } from "node:crypto";
import { type Credential, type SecretVersion, textMember } from "./credential.js";
import { parseCertificates } from "./public-parts.js";
import { keyLengths, type PasswordParameters, type Recipe, type SshParameters } from "./recipe.js";
import { parseSshKeys, parseSshLine, rsaBitsOfSshKey } from "./ssh-public-key.js";

// Neither store reports how a secret was generated, so these functions work that out from its value.

export function certificateOf({ value }: Credential): X509Certificate | undefined {
  return parseCertificates(textMember(value.reveal(), "certificate") ?? "")[0];
}

export function trustBundle(...versions: (Credential | undefined)[]): string {
  return versions.map((version) => version && certificateOf(version)).join("");
}

export function isSignedBy(leaf: Credential, authority: Credential): boolean {
  const signer = certificateOf(authority);
  return signer !== undefined && certificateOf(leaf)?.verify(signer.publicKey) === true;
}

export function isSameCertificate(one: Credential, other: Credential): boolean {
  const fingerprint = certificateOf(one)?.fingerprint256;
  return fingerprint !== undefined && fingerprint === certificateOf(other)?.fingerprint256;
}

/**
 * Whether a certificate is known to have been set by hand. Giving a generated one its metadata back takes a write that
 * CredHub records as set by hand, so every version in `history` that holds the same certificate has a say.
 */
export function wasSetByHand(version: SecretVersion, history: SecretVersion[]): boolean {
  return version.generated === false && !history.some((other) => other.generated && isSameCertificate(other, version));
}

/** The size in bits of an RSA key, in any of the three types that hold one. */
export function keyLengthOf(credential: Credential): number | undefined {
  if (credential.type === "certificate")
    return certificateOf(credential)?.publicKey.asymmetricKeyDetails?.modulusLength;
  const publicKey = textMember(credential.value.reveal(), "public_key");
  if (!publicKey) return undefined;
  const [sshKey] = parseSshKeys(publicKey);
  const sshBits = sshKey && rsaBitsOfSshKey(sshKey);
  if (sshBits) return sshBits;
  try {
    return createPublicKey(publicKey).asymmetricKeyDetails?.modulusLength;
  } catch {
    return undefined;
  }
}

export function passwordOf({ value }: Credential): string {
  const stored = value.reveal();
  return typeof stored === "string" ? stored : (textMember(stored, "password") ?? "");
}

function passwordParametersMet(password: string, parameters: PasswordParameters): Record<string, boolean> {
  return {
    length: password.length === parameters.length,
    exclude_upper: !/[A-Z]/.test(password),
    exclude_lower: !/[a-z]/.test(password),
    exclude_number: !/\d/.test(password),
    include_special: /[^A-Za-z0-9]/.test(password),
  };
}

/** The parameters that a recipe states and a value plainly does not meet. */
export function unmetParameters(recipe: Recipe, credential: Credential): string[] {
  const value = credential.value.reveal();
  const parametersMet = (): Record<string, boolean> => {
    switch (recipe.type) {
      case "password":
        return passwordParametersMet(passwordOf(credential), recipe.parameters);
      case "user":
        return {
          ...passwordParametersMet(passwordOf(credential), recipe.parameters),
          username: textMember(value, "username") === recipe.parameters.username,
        };
      default:
        return {
          key_length: !recipe.parameters.key_length || keyLengthOf(credential) === recipe.parameters.key_length,
        };
    }
  };
  return Object.entries(parametersMet()).flatMap(([name, isMet]) =>
    !isMet && name in recipe.parameters ? [name] : [],
  );
}

/** The parameters that give another key of the same kind, or undefined if neither we nor CredHub generate such keys. */
export function keyParameters(credential: Credential): SshParameters | undefined {
  const value = credential.value.reveal();
  const key_length = keyLengths.find((bits) => bits === keyLengthOf(credential));
  if (!key_length || !textMember(value, "private_key")?.startsWith("-----BEGIN RSA PRIVATE KEY-----\n"))
    return undefined;
  const sshKey = parseSshLine(textMember(value, "public_key") ?? "");
  const ssh_comment = sshKey?.type === "ssh-rsa" && sshKey.comment;
  return ssh_comment ? { key_length, ssh_comment } : { key_length };
}
