import type { SecretVersion } from "../secrets/credential.js";
import { isSameVersion, keyNames, type OwnedKeys, wholeIdOf } from "../secrets/owned-keys.js";
import { recordOfRecipe, withRecords } from "../secrets/records.js";
import { nextNameOf, recordNameOf } from "../secrets/reserved-names.js";
import { quoted } from "../secrets/text.js";
import { noSuchKeys, StoreError } from "../stores/errors.js";
import type { CurrentVersion, Store } from "../stores/store.js";
import { adviceToRelease, ownedByOthers } from "./keys/owners.js";
import { asCredential, membersHolding } from "./keys/projection.js";
import { idleLogin, requireTurn, usernameOf } from "./logins.js";
import {
  dropSharedSibling,
  format2StagedOwners,
  format2Stages,
  isFormat2,
  leaveSharedSibling,
  outlivesSibling,
} from "./migration.js";
import {
  type ReadOptions,
  readRecord,
  readSibling,
  readVisibleRecord,
  recordsToKeep,
  type Staged,
  type Staging,
  type StoredRecord,
  saveRecord,
} from "./record.js";
import { unlessRevoked } from "./revocations.js";
import { type Access, isRecipe, type NewValue, type Slot, type ValueOptions } from "./slot.js";
import type { Snapshot } from "./snapshot.js";
import { markOf, nameInStagedId, newStagedId, noStages, type Stages, withAlias } from "./stages.js";

/** The ids of this many earlier staged versions stay readable, for saved plans and states that are behind. */
const maxAliases = 10;

/** Reads and writes one secret's `next` sibling, and the part of its record that says what the sibling holds. */
export class StagedVersions {
  readonly store: Store;
  readonly nextName: string;
  readonly recordName: string;

  constructor(
    readonly access: Access,
    readonly name: string,
    readonly owned: OwnedKeys | undefined,
    readonly slot: Slot,
  ) {
    this.store = access.store;
    this.nextName = nextNameOf(name, owned);
    this.recordName = recordNameOf(name, owned);
  }

  /** Whichever of the record and the sibling of format 2 the held id came from is read first, to spare the other. */
  async read(held: string | null | undefined, options: ReadOptions): Promise<Stages> {
    const { store, name, owned } = this;
    const mayBeFormat2 = typeof held === "string" && !nameInStagedId(held) && !options.afresh;
    const format2 = mayBeFormat2 && !owned ? await format2Stages(store, name, owned, options) : undefined;
    if (format2) return format2;

    const stored = await readVisibleRecord(store, this.recordName, options);
    const staging = stored.record?.staging;
    if (!staging) return { ...((await format2Stages(store, name, owned, options)) ?? noStages), stored };
    const sibling = staging.waiting.length > 0 ? await readSibling(store, this.nextName, options) : null;
    const entry = sibling && staging.waiting.find(({ siblingBefore }) => siblingBefore !== sibling.id);
    const version = entry && this.#asStaged(sibling, entry);
    return { stored, staging, newest: version ? { entry, version } : undefined };
  }

  #asStaged(sibling: SecretVersion, { id, records }: Staged): SecretVersion | undefined {
    const version = this.slot.present(sibling, { id, at: sibling.createdAt });
    return version && { ...version, records: withRecords(records).records };
  }

  /** Where metadata belongs to the secret and not to a version, a staged version shows that of the real name. */
  beside(published: CurrentVersion | null, staged: SecretVersion): CurrentVersion {
    const { metadata } = published && (this.store.setMetadata || this.owned) ? published : staged;
    return { ...staged, metadata, transitional: published?.transitional };
  }

  async version(id: string, { staging, newest }: Stages): Promise<SecretVersion | undefined> {
    const origin = wholeIdOf(id);
    if (newest?.entry.id === origin) return newest.version;
    const alias = staging?.published.find((entry) => entry.id === origin);
    if (alias) return withAlias(await unlessRevoked(this.store, await this.slot.version(alias.copy)), alias);
    // The value of an entry is the version that the next entry was written on top of.
    const place = staging?.waiting.findIndex((entry) => entry.id === origin) ?? -1;
    const [entry, versionId] = [staging?.waiting[place], staging?.waiting[place - 1]?.siblingBefore];
    if (!entry || !versionId) return undefined;
    return this.#asStaged(await unlessRevoked(this.store, await this.store.readVersion(versionId)), entry);
  }

  async stage(seen: Snapshot, given: NewValue, options: ValueOptions & StagingOptions): Promise<SecretVersion> {
    const { store } = this;
    const { stored, staging } = await this.recorded(seen);
    const usernames = options.usernames === undefined ? staging.usernames : (options.usernames ?? undefined);
    const value = usernames ? forIdleLogin(this.name, usernames, seen.published, given) : given;
    // The recipe is recorded on every store, because the published copy would count as set by hand without it.
    const records = { ...recordsToKeep(options.records), ...(isRecipe(value) && { recipe: recordOfRecipe(value) }) };
    let sibling = await readSibling(store, this.nextName, { afresh: !seen.stages.newest });
    const isLeftOver =
      sibling && !seen.pending && (seen.stagedId !== undefined || sibling.records?.stagedOver !== undefined);
    if (sibling && !this.owned && !sibling.records?.stagedOver)
      await requireOwnSibling(store, this.name, seen.published);
    if (isLeftOver) sibling = await this.dropSibling(stored).then(() => null);

    const siblingBefore = sibling?.id ?? null;
    const entry = { id: newStagedId(this.name), replaces: markOf(seen.published), siblingBefore, records };
    // An entry above the newest value's was announced, but its value never followed.
    const newest = sibling ? seen.stages.newest?.entry : undefined;
    const older = staging.waiting.slice(staging.waiting.findIndex(({ id }) => id === newest?.id) + 1);
    const waiting = [entry, ...(newest ? [newest, ...older] : [])].slice(0, maxAliases);
    const announce = async () =>
      void (await saveRecord(store, stored, { ...stored.record, staging: { ...staging, usernames, waiting } }));
    const written = await seen.contents.stage({ name: this.nextName, seen: sibling, announce }, value, options);
    if (this.owned && isFormat2(seen.stages)) await dropSharedSibling(this.access, this.name);
    const staged = this.#asStaged(written, entry);
    if (staged) return this.beside(seen.published, staged);
    throw noSuchKeys(this.name, this.owned ? keyNames(this.owned) : []);
  }

  /** The record of a staged secret, with a publication added that it does not show yet. */
  async recorded({
    stages,
    published,
    pending,
    stagedId,
  }: Snapshot): Promise<{ stored: StoredRecord; staging: Staging }> {
    const stored = stages.stored ?? (await readRecord(this.store, this.recordName, { afresh: true }));
    const staging = stored.record?.staging ?? { waiting: [], published: [] };
    const isUnrecorded = !pending && published && stages.newest && isSameVersion(stagedId, stages.newest.version.id);
    return {
      stored,
      staging: isUnrecorded && stages.newest ? withPublication(staging, stages.newest.version, published) : staging,
    };
  }

  /** An earlier secret of this name may have left a pending version in the sibling's trash. */
  dropSibling({ record }: StoredRecord): Promise<void> {
    return record?.trashed ? this.store.delete(this.nextName) : this.store.erase(this.nextName);
  }

  /** The record goes on naming the sibling until that is gone, so a repeat, or a removal, finds what is left. */
  async finishPublication(seen: Snapshot, staged: SecretVersion, copy: SecretVersion): Promise<void> {
    let { stored, staging } = await this.recorded({ ...seen, pending: staged });
    const save = (changed: Staging) => saveRecord(this.store, stored, { ...stored.record, staging: changed });
    const hasSibling = staging.waiting.length > 0 || seen.stages.newest !== undefined;
    staging = withPublication(staging, staged, copy);
    stored = await save(staging);
    if (this.owned && isFormat2(seen.stages)) await dropSharedSibling(this.access, this.name);
    // While a CA is rotated, its sibling holds the transitional version.
    if (hasSibling && outlivesSibling(this.store, wholeIdOf(staged.id)) && !seen.published?.transitional)
      await this.dropSibling(stored);
    await save({ ...staging, waiting: [] });
  }

  /** Nothing may be pending, so whatever the sibling holds is a published copy or was given up. */
  async end({ stages, published }: Snapshot): Promise<void> {
    const stored = stages.stored ?? (await readRecord(this.store, this.recordName));
    if (this.owned && isFormat2(stages)) await leaveSharedSibling(this.access, this.name, this.owned);
    if (!published?.transitional) await this.dropSibling(stored);
    await saveRecord(this.store, stored, withoutResource(stored));
  }

  /** Pending keys of format 2 are in a sibling that other owners share, so they get one of their own first. */
  async siblingHolding(pending: SecretVersion): Promise<SecretVersion> {
    const sibling = await readSibling(this.store, this.nextName);
    if (sibling || !this.owned) return sibling ?? this.store.read(this.nextName);
    const copy = asCredential(membersHolding(pending, this.owned));
    return this.store.write(this.nextName, copy, { replaces: null, metadata: null });
  }
}

export const withoutResource = ({ record }: StoredRecord) => ({
  ...record,
  staging: undefined,
  resource: undefined,
  delivery: undefined,
});

/** A generated password goes to the idle login. Any other value must already be its turn's. */
function forIdleLogin(name: string, usernames: string[], published: SecretVersion | null, value: NewValue): NewValue {
  if (!isRecipe(value)) requireTurn(name, usernames, published, value);
  if (!isRecipe(value) || value.type !== "user") return value;
  return { ...value, parameters: { ...value.parameters, username: idleLogin(usernames, usernameOf(published)) ?? "" } };
}

export interface StagingOptions {
  staged?: boolean | null | undefined;
  /** A resource gives its logins, or null if it has only one. A command leaves them as the record has them. */
  usernames?: string[] | null | undefined;
}

function withPublication(staging: Staging, staged: SecretVersion, copy: SecretVersion): Staging {
  const { published } = staging;
  const entry = { id: wholeIdOf(staged.id), at: staged.createdAt, copy: copy.id, mark: markOf(copy) };
  const others = published.filter(({ id }) => id !== entry.id);
  return {
    ...staging,
    published: [published.find(({ id }) => id === entry.id) ?? entry, ...others].slice(0, maxAliases),
  };
}

/** The sibling of a whole secret may hold the transitional version of a CA, or keys that format 2 staged. */
async function requireOwnSibling(store: Store, name: string, published: CurrentVersion | null): Promise<void> {
  const owners = (await format2StagedOwners(store, name)).filter(({ isRemoved }) => !isRemoved);
  if (owners.length > 0) throw ownedByOthers(name, owners, "nothing was staged", adviceToRelease(name, owners));
  if (!published?.transitional) return;
  throw new StoreError(
    "refused",
    `${quoted(name)} is a CA that is being rotated, so nothing was staged. Finish that with "credhub-tf rotate-ca" first.`,
  );
}
