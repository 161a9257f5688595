import { type Envelope, nonceOf, parseEnvelope, type StateIdentity, sealEnvelope } from "../../encryption/envelope.js";
import type { DataKey } from "../../encryption/key.js";
import type { Keyring } from "../../encryption/keyring.js";
import { quoted } from "../../secrets/text.js";
import { requireWorkspaceName } from "../addresses/address.js";
import { inWorkspace } from "../addresses/workspaces.js";
import {
  changedBySomeoneElse,
  type Lock,
  PermanentError,
  type StateLocation,
  type WorkspaceLocation,
  whileLocked,
} from "../locations/location.js";
import { openWorkspaceLocation } from "../locations/open-location.js";
import { identityOf, parseStateFile } from "../state-file.js";

const howToForce = 'If that is intended, run "credhub-tf exec --force … -- terraform state push -force FILE".';

/** The host reads and writes plaintext, while the location only ever receives an encrypted envelope. */
export class EncryptedState<Location extends StateLocation = StateLocation> {
  /** The state that was last read or written has this identity, which is undefined until a state has been seen. */
  #known: StateIdentity | undefined;
  /** The host has read or sent the states with these nonces, and may replace no other. */
  readonly #seen = new Set<string>();

  /** `dataKey` is fetched before the run starts, so that no write depends on the store. */
  constructor(
    readonly location: Location,
    private readonly keyring: Keyring,
    private readonly dataKey: DataKey,
    private readonly options: { force: boolean; mustSave: boolean },
  ) {
    keyring.remember(dataKey);
  }

  get exists(): boolean {
    return this.#known !== undefined;
  }

  /** A host changes nothing before it has the lock, so a run that could not save its state is refused the lock. */
  async lock(lock: Lock): Promise<void> {
    await this.location.lock(lock);
    if (!this.options.mustSave) return;
    await this.location.checkWritable?.(lock.ID).catch(async (error: unknown) => {
      await this.location.unlock(lock);
      throw error;
    });
  }

  async read(): Promise<Buffer | undefined> {
    const stored = await this.#stored();
    if (!stored) return undefined;
    const { envelope } = stored;
    this.#remember(envelope);
    this.#known = { lineage: envelope.lineage, serial: envelope.serial };
    return this.keyring.decrypt(envelope);
  }

  async write(plaintext: Buffer, lockId: string | null): Promise<void> {
    // With -lock=false the host brings no lock, but checking and writing must still be one step.
    if (lockId === null) return whileLocked(this.location, "write without a lock", (own) => this.write(plaintext, own));
    const next = identityOf(plaintext);
    const stored = this.#needsNoCheck(next) ? undefined : await this.#stored();
    if (stored && !this.options.force) {
      const { lineage = "", serial = 0 } = stored.envelope;
      if (lineage !== next.lineage)
        throw new PermanentError(
          `The stored state has the lineage ${quoted(lineage)}, and the new one ${quoted(next.lineage)}, ` +
            `so it was not overwritten. ${howToForce}`,
        );
      // A host repeats a write whose reply it did not get.
      if (serial === next.serial && plaintext.equals(await this.keyring.decrypt(stored.envelope))) return;
      if (serial >= next.serial)
        throw new PermanentError(
          `The stored state has the serial ${serial}, and the new one ${next.serial}, so it was not overwritten. ` +
            howToForce,
        );
      // A host raises its serial at each attempt, so it soon overtakes a state that it has never read.
      if (!this.#seen.has(nonceOf(stored.envelope))) throw changedBySomeoneElse();
    }
    const sealed = sealEnvelope(plaintext, this.dataKey, next);
    // A write that fails may have landed all the same.
    this.#remember(parseEnvelope(sealed));
    await this.location.write(sealed, lockId, stored?.bytes);
    this.#known = next;
  }

  #remember(envelope: Envelope | undefined): void {
    if (envelope) this.#seen.add(nonceOf(envelope));
  }

  /** A conditional write fails by itself if the state is no longer the known one, which spares reading it again. */
  #needsNoCheck({ lineage, serial }: { lineage: string; serial: number }): boolean {
    const known = this.location.writesConditionally ? this.#known : undefined;
    return known?.lineage === lineage && serial > (known.serial ?? 0);
  }

  async #stored() {
    const bytes = await this.location.read();
    // A host that is told "no state" starts afresh, and overwrites the real one.
    if (!bytes && this.#known)
      throw new PermanentError(
        "The stored state has disappeared during this run. Check its location before anything else.",
      );
    if (!bytes) return undefined;
    // Even a state that the host is never given must not be allowed to disappear later.
    this.#known = {};
    const file = parseStateFile(bytes);
    if (file.kind === "plan") throw new PermanentError("It is a plan, not a state. Check --state.");
    if (!file.encrypted)
      throw new PermanentError("The stored state is in plaintext. Add --from-plaintext to take it over.");
    return { bytes, envelope: file.envelope };
  }
}

type State = EncryptedState<WorkspaceLocation>;

/** One s3:// or postgres:// address holds a state for each workspace. Each is opened when it is first asked for. */
export class WorkspaceStates {
  readonly #opened = new Map<string, State>();

  /** `startsNow` is a workspace that counts as existing although it may have no state yet. */
  constructor(
    private readonly source: string,
    private readonly encrypting: (location: WorkspaceLocation) => State,
    private readonly startsNow?: string,
  ) {}

  async get(workspace: string): Promise<State> {
    const opened = this.#opened.get(workspace);
    if (opened) return opened;
    const address = inWorkspace(this.source, requireWorkspaceName(workspace));
    const state = this.encrypting(await openWorkspaceLocation(address));
    this.#opened.set(workspace, state);
    return state;
  }

  async names(): Promise<string[]> {
    // The location of any workspace can list them all, so one that is open already is used.
    const [opened] = this.#opened.values();
    const { location } = opened ?? (await this.get("default"));
    // A policy may hide from the list a workspace that it lets us read.
    const seen = [...this.#opened].flatMap(([name, { exists }]) => (exists ? [name] : []));
    return [...new Set(["default", this.startsNow ?? "default", ...seen, ...(await location.workspaces())])].sort();
  }

  async remove(workspace: string): Promise<void> {
    const state = await this.get(workspace);
    await whileLocked(state.location, "delete a workspace", (lockId) => state.location.remove(lockId));
    state.location.close();
    this.#opened.delete(workspace);
  }

  close(): void {
    for (const { location } of this.#opened.values()) location.close();
  }
}
