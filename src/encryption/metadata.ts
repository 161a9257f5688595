import * as v from "valibot";
import { EncryptionError } from "./errors.js";

// Key metadata is a stored format, which schemas/key-metadata.json describes. It sits in the clear in every encrypted
// file, where anyone can edit it. All values are strings, since OpenTofu passes numbers through a float.

export const metadataFormat = "credhub-tf/1";

const text = (pattern: RegExp, description: string) => v.pipe(v.string(), v.regex(pattern), v.description(description));
const name = (description: string) => v.pipe(v.string(), v.minLength(1), v.maxLength(1200), v.description(description));

export const metadataSchema = v.variant("kind", [
  v.strictObject({
    format: v.literal(metadataFormat),
    kind: v.literal("secret"),
    name: name("The secret that holds the key."),
    version: name("The id of the version that the data key is derived from."),
    salt: text(/^[A-Za-z0-9_-]{43}$/, "32 random bytes, in base64url."),
    check: text(
      /^[A-Za-z0-9_-]{22}$/,
      "16 bytes derived from key and salt, in base64url, which show that both are the right ones.",
    ),
  }),
  v.strictObject({
    format: v.literal(metadataFormat),
    kind: v.literal("transit"),
    name: name("The transit key, as <mount>/<key>."),
    wrapped: text(/^vault:v[0-9]{1,9}:[A-Za-z0-9+/=]{1,2000}$/, "The data key, encrypted by Vault."),
  }),
]);

export type KeyMetadata = v.InferOutput<typeof metadataSchema>;

export function formatOf(stored: unknown): string | undefined {
  const parsed = v.safeParse(v.object({ format: v.pipe(v.string(), v.startsWith("credhub-tf/")) }), stored);
  return parsed.success ? parsed.output.format : undefined;
}

export function parseMetadata(stored: unknown): KeyMetadata {
  const parsed = v.safeParse(metadataSchema, stored);
  if (parsed.success) return parsed.output;
  const format = formatOf(stored);
  if (format && format !== metadataFormat)
    throw new EncryptionError("The file's key metadata is in a newer format. Upgrade credhub-tf.");
  throw new EncryptionError(
    "The file's key metadata was edited, or was written by another key provider. " +
      "Restore the file from a backup, or configure that provider; do not delete the state.",
  );
}

/** `key status` shows this version, which is a secret's version id, or the "v1" in a transit key's "vault:v1:…". */
export function versionOf(metadata: KeyMetadata): string {
  return metadata.kind === "secret" ? metadata.version : (metadata.wrapped.split(":")[1] ?? "");
}
