import { generateKeyPair, type KeyObject, type KeyPairKeyObjectResult } from "node:crypto";
import { promisify } from "node:util";
import { keyLengths, type RsaParameters } from "../recipe.js";
import { GenerationError } from "./error.js";

export const defaultKeyLength = keyLengths[0];

export function isKeyLength(bits: number): boolean {
  return keyLengths.some((allowed) => allowed === bits);
}

export async function generateRsaKeys({
  key_length = defaultKeyLength,
}: RsaParameters): Promise<KeyPairKeyObjectResult> {
  if (!isKeyLength(key_length)) throw new GenerationError(`key_length must be one of ${keyLengths.join(", ")}.`);
  return promisify(generateKeyPair)("rsa", { modulusLength: key_length });
}

export function toPkcs1(privateKey: KeyObject): string {
  return privateKey.export({ type: "pkcs1", format: "pem" }).toString();
}

export async function generateRsa(parameters: RsaParameters): Promise<{ public_key: string; private_key: string }> {
  const { publicKey, privateKey } = await generateRsaKeys(parameters);
  return { public_key: publicKey.export({ type: "spki", format: "pem" }).toString(), private_key: toPkcs1(privateKey) };
}
