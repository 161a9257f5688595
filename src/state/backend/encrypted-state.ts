import { sealEnvelope } from "../../encryption/envelope.js";
import type { DataKey } from "../../encryption/key.js";
import type { Keyring } from "../../encryption/keyring.js";
import { quoted } from "../../secrets/text.js";
import { Refusal, type StateLocation, whileLocked } from "../locations/location.js";
import { identityOf, parseStateFile } from "../state-file.js";

const override = 'If that is intended, run "credhub-tf exec --force … -- terraform state push -force FILE".';

/** Plaintext state on one side, an envelope in its location on the other. */
export class EncryptedState {
  #hasExisted = false;

  /** `dataKey` is fetched before the run starts, so that no write depends on the store. */
  constructor(
    readonly location: StateLocation,
    private readonly keyring: Keyring,
    private readonly dataKey: DataKey,
    private readonly force: boolean,
  ) {
    keyring.remember(dataKey);
  }

  async read(): Promise<Buffer | undefined> {
    const stored = await this.#stored();
    return stored && this.keyring.decrypt(stored.envelope);
  }

  async write(plaintext: Buffer, lockId: string | null): Promise<void> {
    // With -lock=false the host brings no lock, but checking and writing must still be one step.
    if (lockId === null) return whileLocked(this.location, "write without a lock", (own) => this.write(plaintext, own));
    const next = identityOf(plaintext);
    const stored = await this.#stored();
    if (stored && !this.force) {
      const { lineage = "", serial = 0 } = stored.envelope;
      if (lineage !== next.lineage)
        throw new Refusal(
          `The stored state has the lineage ${quoted(lineage)}, and the new one ${quoted(next.lineage)}, ` +
            `so it was not overwritten. ${override}`,
        );
      if (serial === next.serial && plaintext.equals(await this.keyring.decrypt(stored.envelope))) return;
      if (serial >= next.serial)
        throw new Refusal(
          `The stored state has the serial ${serial}, and the new one ${next.serial}, so it was not overwritten. ` +
            `${override}`,
        );
    }
    await this.location.write(sealEnvelope(plaintext, this.dataKey, next), lockId, stored?.bytes);
    this.#hasExisted = true;
  }

  async #stored() {
    const bytes = await this.location.read();
    // A host that is told "no state" starts afresh, and overwrites the real one.
    if (!bytes && this.#hasExisted)
      throw new Refusal("The stored state has disappeared during this run. Check its location before anything else.");
    if (!bytes) return undefined;
    this.#hasExisted = true;
    const file = parseStateFile(bytes);
    if (file.kind === "plan") throw new Refusal("It is a plan, not a state. Check --state.");
    if (!file.encrypted) throw new Refusal("The stored state is in plaintext. Add --from-plaintext to take it over.");
    return { bytes, envelope: file.envelope };
  }
}
