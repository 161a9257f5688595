import { hash } from "node:crypto";
import { rm } from "node:fs/promises";
import { parseEnvelope, type StateIdentity, sealEnvelope } from "../encryption/envelope.js";
import { EncryptionError } from "../encryption/errors.js";
import type { Keyring } from "../encryption/keyring.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { readLocalState, writeAtomically } from "./files.js";
import { readStateFile } from "./input.js";
import { type StateLocation, whileLocked } from "./locations/location.js";
import { asUtf8, encryptFile, identityOf, parseStateFile, type StateFile, withNextSerial } from "./state-file.js";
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

  /**
   * The caller found the location empty before it had the lock, and takes a success to mean that the seed is stored.
   */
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
    await location.keepSettings?.({ isPlaintext: toPlaintext === true });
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

/** A large state is neither parsed nor kept here, because `rewrite` reads it again under the lock. */
async function formOfStored(location: StateLocation): Promise<StateIdentity | "plaintext" | undefined> {
  const stored = await location.read();
  if (!stored) return undefined;
  const envelope = parseEnvelope(asUtf8(stored));
  return envelope ? { lineage: envelope.lineage, serial: envelope.serial } : "plaintext";
}

/** The stored state may be an empty one, as from "workspace new". An apply on it would create every resource again. */
async function requireNothingLeftOut(stored: StateIdentity, localState: string): Promise<void> {
  if (!(await readLocalState(localState))) return;
  const { lineage, serial = 0 } = await readStateFile(localState);
  if (lineage === stored.lineage && serial <= (stored.serial ?? 0)) return;
  throw new UserError(
    `${quoted(localState)} was not taken over, because --state holds an encrypted state already, which is older or ` +
      "of another lineage. To keep the stored state, drop --from-plaintext. To replace it, run " +
      '"credhub-tf exec --force … -- terraform state push -force FILE".',
  );
}

/**
 * A takeover encrypts the stored plaintext state, or the local one if none is stored. The result is false if the stored
 * state is encrypted already. Terraform's own migration is not used, because it would start a new lineage.
 */
export async function takeOverPlaintext(
  location: StateLocation,
  keyring: Keyring,
  localState: string,
): Promise<boolean> {
  const stored = await formOfStored(location);
  if (stored && stored !== "plaintext") {
    await requireNothingLeftOut(stored, localState);
    return false;
  }
  const local = stored ? undefined : await readLocalState(localState);
  if (!stored && !local)
    throw new UserError(
      "There is no plaintext state to take over. " +
        'With the old backend, run "terraform state pull > terraform.tfstate" first.',
    );
  await rewrite(location, keyring, { fromPlaintext: true }, local);
  if (local) {
    await writeAtomically(`${localState}.${Date.now()}.backup`, encryptFile(local, await keyring.primary.newDataKey()));
    await rm(localState);
  }
  return true;
}
