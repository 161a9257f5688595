import { generateKeyPair, type KeyObject, type KeyPairKeyObjectResult } from "node:crypto";
import { promisify } from "node:util";
import { curves } from "../key-shape.js";
import { type KeyParameters, keyLengths } from "../recipe.js";
import { GenerationError } from "./error.js";

export const defaultKeyLength = keyLengths[0];

export function isKeyLength(bits: number): boolean {
  return keyLengths.some((allowed) => allowed === bits);
}

export async function generateKeys({
  key_algorithm = "rsa",
  key_length = defaultKeyLength,
}: KeyParameters): Promise<KeyPairKeyObjectResult> {
  const generate = promisify(generateKeyPair);
  if (key_algorithm === "ed25519") return generate("ed25519");
  if (key_algorithm !== "rsa") return generate("ec", { namedCurve: curves[key_algorithm].openssl });
  if (!isKeyLength(key_length)) throw new GenerationError(`key_length must be one of ${keyLengths.join(", ")}.`);
  return generate("rsa", { modulusLength: key_length });
}

/** RSA keys are PKCS #1, as CredHub writes them. The other formats are those of the hashicorp/tls provider. */
export function privateKeyPem(key: KeyObject): string {
  const formats: Record<string, "pkcs1" | "sec1"> = { rsa: "pkcs1", ec: "sec1" };
  return key.export({ type: formats[key.asymmetricKeyType ?? ""] ?? "pkcs8", format: "pem" }).toString();
}

export async function generatePemKeys(parameters: KeyParameters): Promise<{ public_key: string; private_key: string }> {
  const { publicKey, privateKey } = await generateKeys(parameters);
  return {
    public_key: publicKey.export({ type: "spki", format: "pem" }).toString(),
    private_key: privateKeyPem(privateKey),
  };
}
