import { generateKeyPair, type KeyObject, type KeyPairKeyObjectResult } from "node:crypto";
import { promisify } from "node:util";
import { curves, sshKeyType } from "../key-shape.js";
import { type KeyAlgorithm, type KeyParameters, keyLengths, type SshParameters } from "../recipe.js";
import { formatSshPrivateKey } from "../ssh-private-key.js";
import { encodeSshFields, formatSshLine } from "../ssh-public-key.js";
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

const uncompressedPoint = Buffer.of(4);

export async function generateSsh(parameters: SshParameters): Promise<{ public_key: string; private_key: string }> {
  const { key_algorithm = "rsa", ssh_comment: comment = "" } = parameters;
  const { privateKey } = await generateKeys(parameters);
  const type = sshKeyType(key_algorithm);
  const { open, secret } = fieldsOf(key_algorithm, privateKey);
  const publicFields = [Buffer.from(type), ...open];
  return {
    public_key: formatSshLine({ type, blob: encodeSshFields(publicFields), comment }),
    private_key: secret ? formatSshPrivateKey(publicFields, [secret], comment) : privateKeyPem(privateKey),
  };
}

/** An RSA key needs no secret field, because it is written as PEM, which is what CredHub gives. */
function fieldsOf(algorithm: KeyAlgorithm, privateKey: KeyObject): { open: Buffer[]; secret?: Buffer } {
  const numbers = privateKey.export({ format: "jwk" });
  const bytes = (name: "e" | "n" | "x" | "y" | "d") => Buffer.from(numbers[name] ?? "", "base64url");
  if (algorithm === "rsa") return { open: [positiveInteger(bytes("e")), positiveInteger(bytes("n"))] };
  if (algorithm === "ed25519") return { open: [bytes("x")], secret: Buffer.concat([bytes("d"), bytes("x")]) };
  return {
    open: [Buffer.from(curves[algorithm].ssh), Buffer.concat([uncompressedPoint, bytes("x"), bytes("y")])],
    secret: positiveInteger(bytes("d")),
  };
}

// SSH integers are signed and as short as can be, so a leading zero byte is needed only if the top bit is set.
function positiveInteger(padded: Buffer): Buffer {
  const magnitude = padded.subarray(padded.findIndex((byte) => byte !== 0));
  return magnitude.readInt8(0) < 0 ? Buffer.concat([Buffer.of(0), magnitude]) : magnitude;
}
