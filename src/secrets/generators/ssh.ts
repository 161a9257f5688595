import type { KeyObject } from "node:crypto";
import { curves, sshKeyType } from "../key-shape.js";
import type { KeyAlgorithm, SshParameters } from "../recipe.js";
import { formatSshPrivateKey } from "../ssh-private-key.js";
import { encodeSshFields, formatSshLine } from "../ssh-public-key.js";
import { generateKeys, privateKeyPem } from "./keys.js";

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
