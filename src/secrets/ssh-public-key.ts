// An OpenSSH public key is one line: a type, a base64 blob and an optional comment. The blob is a row of fields, each
// after its length in four bytes (RFC 4253, section 6.6).
import { createHash } from "node:crypto";

export interface SshPublicKey {
  type: string;
  blob: Buffer;
  /** Only the fields that the blob holds in full are listed, and at most `fieldLimit` of them. */
  fields: Buffer[];
  /** The comment is free text as it was stored, so it may hold a secret. */
  comment: string;
  /**
   * The key runs into its comment if no blank follows the base64 text. OpenSSH and CredHub would refuse such a line.
   */
  runsIntoComment: boolean;
}

const lengthBytes = 4;
const fieldLimit = 8;
const lineBreak = /[\n\r\u2028\u2029]/;

// Each type of public key has this many fields. A private key's blob has more.
const publicFieldCounts = new Map([
  ["ssh-rsa", 3],
  ["ssh-dss", 5],
  ["ssh-ed25519", 2],
  ["ecdsa-sha2-nistp256", 3],
  ["ecdsa-sha2-nistp384", 3],
  ["ecdsa-sha2-nistp521", 3],
  ["sk-ssh-ed25519@openssh.com", 3],
  ["sk-ecdsa-sha2-nistp256@openssh.com", 4],
]);

/**
 * Unlike `parseSshKeys`, this parser does not check that the blob is a public key. Text with a line break gives
 * undefined.
 */
export function parseSshLine(line: string): SshPublicKey | undefined {
  const [, type, encoded, blank, comment = ""] = /^[ \t]*(\S+)[ \t]+([A-Za-z0-9+/]+=*)([ \t]?)(.*)/.exec(line) ?? [];
  if (!type || !encoded || lineBreak.test(line)) return undefined;
  const blob = Buffer.from(encoded, "base64");
  return { type, blob, fields: decodeSshFields(blob), comment, runsIntoComment: !blank && comment !== "" };
}

/** A line counts only if its blob holds a public key of the stated type, and nothing more. */
export function parseSshKeys(text: string): SshPublicKey[] {
  return text
    .split(lineBreak)
    .flatMap((line) => parseSshLine(line) ?? [])
    .filter(holdsOnlyPublicKey);
}

function holdsOnlyPublicKey({ type, blob, fields }: SshPublicKey): boolean {
  const bytesInFields = fields.reduce((sum, field) => sum + lengthBytes + field.length, 0);
  return fields.length === publicFieldCounts.get(type) && String(fields[0]) === type && bytesInFields === blob.length;
}

/** The SHA-256 is spelt as CredHub prints it, with no `SHA256:` prefix and no padding. */
export function fingerprintOfSshKey({ blob }: SshPublicKey): string {
  return createHash("sha256").update(blob).digest("base64").replace(/=+$/, "");
}

/** The size is that of the modulus, so any type of key but RSA gives undefined. */
export function rsaBitsOfSshKey({ fields: [type, , modulus] }: Pick<SshPublicKey, "fields">): number | undefined {
  if (String(type) !== "ssh-rsa" || !modulus) return undefined;
  return BigInt(`0x0${modulus.toString("hex")}`).toString(2).length;
}

export function formatSshLine({ type, blob, comment }: Pick<SshPublicKey, "type" | "blob" | "comment">): string {
  return `${type} ${blob.toString("base64")}${comment && ` ${comment}`}`;
}

export function encodeSshFields(fields: Buffer[]): Buffer {
  return Buffer.concat(
    fields.flatMap((field) => {
      const length = Buffer.alloc(lengthBytes);
      length.writeUInt32BE(field.length);
      return [length, field];
    }),
  );
}

export function decodeSshFields(blob: Buffer): Buffer[] {
  const fields: Buffer[] = [];
  let rest = blob;
  while (rest.length >= lengthBytes && fields.length < fieldLimit) {
    const end = lengthBytes + rest.readUInt32BE();
    if (end > rest.length) break;
    fields.push(rest.subarray(lengthBytes, end));
    rest = rest.subarray(end);
  }
  return fields;
}
