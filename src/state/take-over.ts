import { readFile, rename } from "node:fs/promises";
import { parseEnvelope, type StateIdentity } from "../encryption/envelope.js";
import type { Keyring } from "../encryption/keyring.js";
import { errorCode } from "../http/errors.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { fileError } from "./file-error.js";
import { readStateFile } from "./input.js";
import type { StateLocation } from "./locations/location.js";
import { rewrite } from "./rewrite.js";
import { asUtf8 } from "./state-file.js";

/** Only a missing or empty file counts as no state. A file that cannot be read is an error, since it may hold one. */
export async function readLocalState(path: string): Promise<Buffer | undefined> {
  const bytes = await readFile(path).catch((error: unknown) => {
    if (errorCode(error) === "ENOENT") return undefined;
    throw fileError("read", path, error);
  });
  return bytes?.length ? bytes : undefined;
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
  if (local) await rename(localState, `${localState}.${Date.now()}.backup`);
  return true;
}
