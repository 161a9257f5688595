import { createReadStream } from "node:fs";
import { EncryptionError } from "../encryption/errors.js";
import { maxStateBytes, parseStateFile, type StateFile, tooLarge } from "../encryption/state-file.js";
import { quoted } from "../secrets/text.js";
import { StoreError } from "../stores/errors.js";
import { CommandError, fileError } from "./errors.js";
import { hasKey, type KeyOptions, withKeyring } from "./key-options.js";

/** A file, or standard input for `-`. */
export async function readInput(source: string, limit = maxStateBytes): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source === "-" ? process.stdin : createReadStream(source, { highWaterMark: 2 ** 20 })) {
      size += chunk.length;
      if (size > limit) throw tooLarge(limit);
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof EncryptionError ? error : fileError("read", source, error);
  }
  return Buffer.concat(chunks);
}

/** Puts the file's name in front of whatever goes wrong with it. */
export async function about<T>(source: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof EncryptionError || error instanceof StoreError)) throw error;
    throw new CommandError(`${source === "-" ? "Standard input" : quoted(source)}: ${error.message}`);
  }
}

export const readStateFile = (source: string) => about(source, async () => parseStateFile(await readInput(source)));

export async function plaintextOf(file: StateFile, options: KeyOptions): Promise<Buffer> {
  if (!file.encrypted) return file.bytes;
  if (!hasKey(options))
    throw new EncryptionError(
      'It is encrypted. Give its key with --name or --transit; "credhub-tf state inspect" shows which.',
    );
  return withKeyring(options, (keyring) => keyring.decrypt(file.envelope));
}
