import { createHash } from "node:crypto";
import type { SshParameters } from "../recipe.js";
import { generateRsaKeys, toPkcs1 } from "./rsa.js";

const lengthBytes = 4;

export async function generateSsh(parameters: SshParameters): Promise<{ public_key: string; private_key: string }> {
  const { publicKey, privateKey } = await generateRsaKeys(parameters);
  const { e = "", n = "" } = publicKey.export({ format: "jwk" });
  const blob = Buffer.concat([field(Buffer.from("ssh-rsa")), positiveInteger(e), positiveInteger(n)]);
  const comment = parameters.ssh_comment ? ` ${parameters.ssh_comment}` : "";
  return { public_key: `ssh-rsa ${blob.toString("base64")}${comment}`, private_key: toPkcs1(privateKey) };
}

/** As CredHub computes it: no `SHA256:` prefix, no padding, and null unless the key has three fields, as RSA does. */
export function sshFingerprint(publicKeyLine: string): string | null {
  const blob = sshKeyFields(publicKeyLine);
  return blob && createHash("sha256").update(blob.bytes).digest("base64").replace(/=+$/, "");
}

/** The modulus size of an `ssh-rsa` line in bits, or null for anything else. */
export function sshKeyLength(publicKeyLine: string): number | null {
  const [algorithm, , modulus] = sshKeyFields(publicKeyLine)?.fields ?? [];
  if (algorithm?.toString() !== "ssh-rsa" || !modulus?.length) return null;
  return BigInt(`0x${modulus.toString("hex")}`).toString(2).length;
}

function sshKeyFields(publicKeyLine: string): { bytes: Buffer; fields: Buffer[] } | null {
  const encoded = publicKeyLine.trim().split(/\s+/)[1] ?? "";
  if (!/^[A-Za-z0-9+/]+={0,2}$/.test(encoded)) return null;

  const bytes = Buffer.from(encoded, "base64");
  const fields: Buffer[] = [];
  for (let offset = 0; fields.length < 3; ) {
    const start = offset + lengthBytes;
    if (start > bytes.length) return null;
    offset = start + bytes.readUInt32BE(offset);
    if (offset > bytes.length) return null;
    fields.push(bytes.subarray(start, offset));
  }
  return { bytes, fields };
}

function field(content: Buffer): Buffer {
  const length = Buffer.alloc(lengthBytes);
  length.writeUInt32BE(content.length);
  return Buffer.concat([length, content]);
}

// SSH integers are signed, so a set top bit needs a zero byte before it.
function positiveInteger(base64url: string): Buffer {
  const magnitude = Buffer.from(base64url, "base64url");
  return field(magnitude.readInt8(0) < 0 ? Buffer.concat([Buffer.of(0), magnitude]) : magnitude);
}
