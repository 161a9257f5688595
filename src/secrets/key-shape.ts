import { createPublicKey, type KeyObject } from "node:crypto";
import { type KeyAlgorithm, keyAlgorithms } from "./recipe.js";
import { publicFieldsOfPrivateKey } from "./ssh-private-key.js";
import { parseSshKeys, rsaBitsOfSshKey } from "./ssh-public-key.js";

/** A key's shape is its algorithm and size, both of which are public. */
export interface KeyShape {
  /** The algorithm is undefined if no recipe gives it, as with DSA or the curve P-521. */
  algorithm: KeyAlgorithm | undefined;
  /** The size is that of an RSA key's modulus. */
  bits?: number | undefined;
}

export const curves = {
  "ecdsa-p256": { openssl: "prime256v1", ssh: "nistp256" },
  "ecdsa-p384": { openssl: "secp384r1", ssh: "nistp384" },
} as const;

const isOnCurve = (algorithm: KeyAlgorithm) => algorithm !== "rsa" && algorithm !== "ed25519";

export const sshKeyType = (algorithm: KeyAlgorithm) =>
  isOnCurve(algorithm) ? `ecdsa-sha2-${curves[algorithm].ssh}` : `ssh-${algorithm}`;

export function shapeOfKey({ asymmetricKeyType, asymmetricKeyDetails: details }: KeyObject): KeyShape {
  const algorithm = keyAlgorithms.find((candidate) =>
    isOnCurve(candidate) ? curves[candidate].openssl === details?.namedCurve : candidate === asymmetricKeyType,
  );
  return { algorithm, bits: details?.modulusLength };
}

/** The text may be a public or a private key, in PEM or in OpenSSH's formats. */
export function shapeOfKeyText(text: string): KeyShape | undefined {
  const fields = parseSshKeys(text)[0]?.fields ?? publicFieldsOfPrivateKey(text);
  if (fields) {
    const algorithm = keyAlgorithms.find((candidate) => sshKeyType(candidate) === String(fields[0]));
    return { algorithm, bits: rsaBitsOfSshKey({ fields }) };
  }
  try {
    return shapeOfKey(createPublicKey(text));
  } catch {
    return undefined;
  }
}
