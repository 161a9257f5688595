import { hash } from "node:crypto";
import { sealEnvelope } from "../encryption/envelope.js";
import { EncryptionError } from "../encryption/errors.js";
import type { Keyring } from "../encryption/keyring.js";
import { type StateLocation, whileLocked } from "./locations/location.js";
import { identityOf, parseStateFile, type StateFile, withNextSerial } from "./state-file.js";
import { uninterrupted } from "./uninterrupted.js";

interface Direction {
  fromPlaintext?: boolean | undefined;
  toPlaintext?: boolean | undefined;
}

/**
 * The stored file is written again under the current key, and then read back, all under its lock. A `seed` is written
 * instead, and only to a location that holds no file.
 */
export function rewrite(
  location: StateLocation,
  keyring: Keyring,
  { fromPlaintext, toPlaintext }: Direction,
  seed?: Buffer,
): Promise<void> {
  const contents = (file: StateFile) => (file.encrypted ? keyring.decrypt(file.envelope) : file.bytes);
  async function stored(): Promise<StateFile> {
    const bytes = await location.read();
    if (!bytes) throw new EncryptionError("There is no such state. Check the name.");
    return parseStateFile(bytes);
  }

  /** The caller found the location empty before it had the lock, and takes a success to mean that the seed is stored. */
  async function seedIfStillEmpty(bytes: Buffer): Promise<StateFile> {
    if (!(await location.read())) return parseStateFile(bytes);
    throw new EncryptionError(
      "Another run has just stored a state there, so the local one was not taken over. " +
        "Both are left as they are. Check which of them is to be used.",
    );
  }

  /** Only a digest is kept, so that the copies of a large state can be freed before it is read back. */
  async function write(lockId: string): Promise<string> {
    const file = await (seed ? seedIfStillEmpty(seed) : stored());
    if (!file.encrypted && !fromPlaintext && !toPlaintext)
      throw new EncryptionError("It is in plaintext. Add --from-plaintext to encrypt it.");
    const plaintext = location.needsNewSerial ? withNextSerial(await contents(file)) : await contents(file);
    const identity = file.kind === "state" ? identityOf(plaintext) : {};
    const bytes = toPlaintext ? plaintext : sealEnvelope(plaintext, await keyring.primary.newDataKey(), identity);
    await location.write(bytes, lockId);
    return hash("sha256", plaintext);
  }

  async function writeAndCheck(lockId: string): Promise<void> {
    const digest = await write(lockId);
    const written = await stored();
    const hasWantedForm = written.encrypted === !toPlaintext;
    if (!hasWantedForm || digest !== hash("sha256", await contents(written))) {
      throw new EncryptionError(
        "What is stored now is not what was written. Run the command again when nothing else is using the state.",
      );
    }
  }

  return uninterrupted(() => whileLocked(location, "credhub-tf rekey", writeAndCheck));
}
