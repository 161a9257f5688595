import { readFile, rename } from "node:fs/promises";
import { parseEnvelope } from "../encryption/envelope.js";
import type { Keyring } from "../encryption/keyring.js";
import { errorCode } from "../http/errors.js";
import { UserError } from "../secrets/user-error.js";
import { fileError } from "./file-error.js";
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
async function formOfStored(location: StateLocation): Promise<"encrypted" | "plaintext" | undefined> {
  const stored = await location.read();
  if (!stored) return undefined;
  return parseEnvelope(asUtf8(stored)) ? "encrypted" : "plaintext";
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
  if (stored === "encrypted") return false;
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
