import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import * as v from "valibot";
import type { Plaintext } from "../secrets/plaintext.js";
import { EncryptionError } from "./errors.js";
import type { DataKey } from "./key.js";
import { formatOf } from "./metadata.js";

// An envelope has OpenTofu's format, which is JSON around the base64 of a nonce, the AES-GCM ciphertext and its tag.
// The payload is handled in slices, because one string would hold a large state in memory several times over.

/** The alias must never change, because OpenTofu finds a file's metadata by this name. */
export const alias = "credhub-tf";

const nonceBytes = 12;
const tagBytes = 16;
const sliceBytes = 3 * 2 ** 15;
const sliceCharacters = 4 * 2 ** 15;
const maxHeaderBytes = 2 ** 20;

const headerSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    serial: v.optional(v.number()),
    lineage: v.optional(v.string()),
    meta: v.record(v.string(), v.string()),
    encrypted_data: v.literal(""),
    encryption_version: v.string(),
  }),
);
const entrySchema = v.pipe(v.string(), v.parseJson(), v.object({ external_data: v.unknown() }));

/** The lineage names one state, and the serial orders its versions. A plan has neither. */
export interface StateIdentity {
  serial?: number | undefined;
  lineage?: string | undefined;
}

export interface Envelope extends StateIdentity {
  /** Each key provider stores its metadata under an alias. */
  aliases: string[];
  /** Our key metadata has not been checked yet. It is undefined if another key provider encrypted the file. */
  keyMetadata: unknown;
  base64: Buffer;
}

const damaged = () =>
  new EncryptionError(
    "The encrypted file is truncated or damaged. " +
      "Restore it from a backup or from the backend's history; do not delete it.",
  );

export const withoutByteOrderMark = (bytes: Buffer) =>
  bytes.toString("hex", 0, 3) === "efbbbf" ? bytes.subarray(3) : bytes;

/** Bytes that do not start like an envelope give undefined. Bytes that do, but are damaged, are an error. */
export function parseEnvelope(stored: Buffer): Envelope | undefined {
  const bytes = withoutByteOrderMark(stored);
  const head = bytes.toString("latin1", 0, 65_536);
  // Only an envelope starts with these members; a plain state can hold the same words further down.
  const opening =
    /^\s*\{(?:\s*"(?:serial|lineage|encryption_version)"\s*:\s*(?:\d+|"[^"]*")\s*,|\s*"meta"\s*:\s*\{[^{}]*\}\s*,)*\s*"(encrypted_data"\s*:\s*"|meta"\s*:\s*\{)/.exec(
      head,
    );
  if (!opening) return undefined;
  const start = opening[0].length;
  const end = bytes.indexOf('"', start);
  if (end < 0 || bytes.length - end > maxHeaderBytes) throw damaged();
  const header = v.safeParse(headerSchema, bytes.toString("utf8", 0, start) + bytes.toString("utf8", end));
  if (!header.success) throw damaged();

  const { serial, lineage, meta, encryption_version } = header.output;
  if (encryption_version !== "v0")
    throw new EncryptionError("The file has an encryption_version other than v0. Upgrade credhub-tf.");
  const entries = Object.entries(meta).map(([name, encoded]) => {
    const entry = v.safeParse(entrySchema, Buffer.from(encoded, "base64").toString());
    return { name, data: entry.success ? entry.output.external_data : null };
  });
  const ours = entries.find(({ data }) => formatOf(data)) ?? entries.find(({ name }) => name === alias);
  const base64 = unescaped(bytes.subarray(start, end));
  return { serial, lineage, aliases: Object.keys(meta), keyMetadata: ours?.data, base64 };
}

/** A state server may write the JSON anew, and the libraries of PHP and .NET escape the "/" or the "+" of base64. */
function unescaped(base64: Buffer): Buffer {
  if (!base64.includes("\\")) return base64;
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), v.string()), `"${base64}"`);
  if (!parsed.success) throw damaged();
  return Buffer.from(parsed.output);
}

/** The nonce is random, so it tells one write from every other, even if a server lays the JSON out anew. */
export const nonceOf = ({ base64 }: Envelope) => base64.toString("latin1", 0, (nonceBytes / 3) * 4);

export function openEnvelope({ base64 }: Envelope, key: Plaintext<Buffer>): Buffer {
  const buffer = Buffer.allocUnsafe(Math.ceil(base64.length / 4) * 3);
  let length = 0;
  for (let at = 0; at < base64.length; at += sliceCharacters) {
    length += buffer.write(base64.toString("latin1", at, at + sliceCharacters), length, "base64");
  }
  if (length < nonceBytes + tagBytes) throw damaged();
  const body = buffer.subarray(nonceBytes, length - tagBytes);
  try {
    const decipher = createDecipheriv("aes-256-gcm", key.reveal(), buffer.subarray(0, nonceBytes));
    decipher.setAuthTag(buffer.subarray(length - tagBytes, length));
    for (let at = 0; at < body.length; at += sliceBytes)
      decipher.update(body.subarray(at, at + sliceBytes)).copy(body, at);
    decipher.final();
  } catch {
    throw new EncryptionError(
      "The key is right, but the file's contents fail their integrity check: they were changed, " +
        "or the method sets aad. Restore the file from a backup.",
    );
  }
  return body;
}

export function sealEnvelope(
  plaintext: Buffer,
  { key, metadata }: DataKey,
  { serial, lineage }: StateIdentity,
): Buffer {
  const meta = { [alias]: Buffer.from(JSON.stringify({ external_data: metadata })).toString("base64") };
  const opening = Buffer.from(`${JSON.stringify({ serial, lineage, meta }).slice(0, -1)},"encrypted_data":"`);
  const closing = '","encryption_version":"v0"}';
  const sealed = Buffer.allocUnsafe(
    opening.length + Math.ceil((nonceBytes + plaintext.length + tagBytes) / 3) * 4 + closing.length,
  );
  let length = opening.copy(sealed);
  // Every piece but the last is a multiple of three bytes, so their base64 joins without padding.
  const append = (piece: Buffer) => {
    length += sealed.write(piece.toString("base64"), length, "latin1");
  };

  const nonce = randomBytes(nonceBytes);
  const cipher = createCipheriv("aes-256-gcm", key.reveal(), nonce);
  append(nonce);
  let at = 0;
  for (; at + sliceBytes < plaintext.length; at += sliceBytes)
    append(cipher.update(plaintext.subarray(at, at + sliceBytes)));
  append(Buffer.concat([cipher.update(plaintext.subarray(at)), cipher.final(), cipher.getAuthTag()]));
  sealed.write(closing, length, "latin1");
  return sealed;
}
