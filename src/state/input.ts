import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { EncryptionError } from "../encryption/errors.js";
import { hasKey, type KeyOptions, withKeyring } from "../encryption/key-options.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { StoreError } from "../stores/errors.js";
import { isUrl, nameOf } from "./addresses/address.js";
import { fileError } from "./files.js";
import { withLocation } from "./locations/open-location.js";
import { maxStateBytes, parseStateFile, type StateFile, tooLarge } from "./state-file.js";

/** The source may be a file's path, a state's URL, or `-` for standard input. */
export async function readInput(source: string, limit = maxStateBytes): Promise<Buffer> {
  if (isUrl(source)) {
    const stored = await withLocation(source, (location) => location.read());
    if (!stored) throw new EncryptionError("The server holds no state there. Check the URL and the workspace.");
    return stored;
  }
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    // A file's size is known, which spares a copy; a pipe has to be collected.
    const file = source === "-" ? undefined : await stat(source);
    if (file && file.size > limit) throw tooLarge(limit);
    if (file?.isFile()) return await readFile(source);
    for await (const chunk of source === "-" ? process.stdin : createReadStream(source)) {
      size += chunk.length;
      if (size > limit) throw tooLarge(limit);
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof EncryptionError ? error : fileError("read", source, error);
  }
  return Buffer.concat(chunks);
}

export const shownSource = (source: string) => (source === "-" ? "Standard input" : quoted(nameOf(source)));

/** Encryption errors and store errors do not say which state they concern, so its name is put in front. */
export async function namingSource<T>(source: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof EncryptionError || error instanceof StoreError)) throw error;
    throw new UserError(`${shownSource(source)}: ${error.message}`);
  }
}

export const readStateFile = (source: string) =>
  namingSource(source, async () => parseStateFile(await readInput(source)));

export async function plaintextOf(file: StateFile, options: KeyOptions): Promise<Buffer> {
  if (!file.encrypted) return file.bytes;
  if (!hasKey(options))
    throw new EncryptionError(
      'It is encrypted. Give its key with --name or --transit; "credhub-tf state inspect" shows which.',
    );
  return withKeyring(options, (keyring) => keyring.decrypt(file.envelope));
}
