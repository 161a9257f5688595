import { isDeepStrictEqual } from "node:util";
import type { SecretVersion } from "../secrets/credential.js";
import { withLeadingSlash } from "../secrets/credential.js";
import type { JsonObject } from "../secrets/json.js";
import type { OwnedKeys } from "../secrets/owned-keys.js";
import { isSameVersion, keyNames, wholeIdOf } from "../secrets/owned-keys.js";
import { recordOfRecipe, withRecords } from "../secrets/records.js";
import { deliveryNameOf, markerNameOf, nextNameOf, ownerOfNext, recordNameOf } from "../secrets/reserved-names.js";
import { quoted } from "../secrets/text.js";
import { noSuchKeys, orMissing, StoreError } from "../stores/errors.js";
import { copyOf } from "../stores/linked-copy.js";
import type { CurrentVersion, Store } from "../stores/store.js";
import { adviceToRelease, ownedByOthers } from "./keys/owners.js";
import { asCredential, membersHolding } from "./keys/projection.js";
import { keysSlot } from "./keys/slot.js";
import { idleLogin, requireTurn, usernameOf } from "./logins.js";
import {
  dropSharedSibling,
  format2StagedOwners,
  format2Stages,
  isFormat2,
  leaveSharedSibling,
  outlivesSibling,
} from "./migration.js";
import type { ReadOptions, Staged, Staging, StoredRecord } from "./record.js";
import { readRecord, readSibling, readVisibleRecord, saveRecord } from "./record.js";
import { unlessRevoked } from "./revocations.js";
import type { Access, Contents, KeysClaim, NewValue, RemovalMethod, Slot, ValueOptions, ValueRules } from "./slot.js";
import { isRecipe, settled } from "./slot.js";
import type { Stages } from "./stages.js";
import { judgeStages, markOf, nameInStagedId, newStagedId, noStages, withAlias } from "./stages.js";
import { placeholderSlot, wholeSlot } from "./whole.js";

/** A managed secret is a whole secret, some keys of a map, or a placeholder. */
export interface Place {
  name: string;
  owned?: OwnedKeys | undefined;
  isPlaceholder?: boolean | undefined;
}

export interface LookOptions extends ReadOptions {
  /** Staged versions are looked for only if this is set, so a plain secret takes one request. */
  staged?: boolean | null | undefined;
  /** The caller has this version. If it is the published copy of a staged one, it stays current under that id. */
  held?: string | null | undefined;
  /** The caller is about to write a first version, so a whole secret need not be read. */
  expectsNone?: boolean | undefined;
}

/** A snapshot is all that was read of a secret at one time. Each change starts from one, and reads nothing again. */
export interface Snapshot {
  /** This version is current under the real name. */
  published: CurrentVersion | null;
  /** This staged version waits to be published. */
  pending: SecretVersion | null;
  /**
   * Consumers are to have this version: the pending one, or else the published one. A staged version keeps its id when
   * it is published, so they see no change.
   */
  current: CurrentVersion | null;
  /** The published version has this id too, because it is the copy of a staged one. */
  stagedId: string | undefined;
  isStaged: boolean;
  contents: Contents;
  stages: Stages;
}

/** The version with this id has the value that consumers are to have. */
export function isUpToDate({ published, pending, stagedId }: Snapshot, id: string | null): boolean {
  if (pending) return isSameVersion(id, pending.id);
  return isSameVersion(id, published?.id) || (stagedId !== undefined && isSameVersion(id, stagedId));
}

export function requireCurrent({ current, contents }: Snapshot): CurrentVersion {
  if (current) return current;
  throw contents.absence;
}

const maxAliases = 10;
const maxKnownVersions = 20_000;

/** Many ids that a plan follows belong to versions that it has just seen, and the store's own cache cannot tell. */
const knownVersions = new WeakMap<Store, Map<string, SecretVersion>>();

export const knownVersion = (store: Store, id: string) => knownVersions.get(store)?.get(id);
export const forgetVersions = (store: Store) => void knownVersions.delete(store);

/** The one way to read and change a secret that we manage. Resources, commands and actions all use it. */
export class ManagedSecret {
  readonly name: string;
  readonly owned: OwnedKeys | undefined;
  readonly store: Store;
  readonly slot: Slot;
  readonly nextName: string;
  readonly recordName: string;

  constructor(
    readonly access: Access,
    readonly place: Place,
  ) {
    const { owned, isPlaceholder } = place;
    const name = withLeadingSlash(place.name);
    this.name = name;
    this.owned = owned;
    this.store = access.store;
    this.slot = owned ? keysSlot(access, name, owned) : (isPlaceholder ? placeholderSlot : wholeSlot)(access, name);
    this.nextName = nextNameOf(name, owned);
    this.recordName = recordNameOf(name, owned);
  }

  get rules(): ValueRules {
    return this.slot.rules;
  }

  async look({ staged, held, expectsNone, afresh }: LookOptions = {}): Promise<Snapshot> {
    const [contents, stages] = await Promise.all([
      this.slot.look({ afresh, expectsNone: expectsNone && !staged }),
      staged ? this.#readStages(held, { afresh }) : noStages,
    ]);
    const published = contents.current;
    const { pending, alias } = judgeStages(stages, published, this.rules);
    const aliased = alias && published ? withAlias(published, alias) : undefined;
    const current = pending
      ? this.#beside(published, pending)
      : aliased && !isSameVersion(held, published?.id)
        ? aliased
        : published;
    if (current) this.#remember(current);
    return {
      published,
      pending,
      current,
      stagedId: aliased?.id,
      isStaged: stages.staging !== undefined,
      contents,
      stages,
    };
  }

  /** Whichever of the record and the sibling of format 2 the held id came from is read first, to spare the other. */
  async #readStages(held: string | null | undefined, options: ReadOptions): Promise<Stages> {
    const { store, name, owned } = this;
    const mayBeFormat2 = typeof held === "string" && !nameInStagedId(held) && !options.afresh;
    const format2 = mayBeFormat2 && !owned ? await format2Stages(store, name, owned, options) : undefined;
    if (format2) return format2;

    const stored = await readVisibleRecord(store, this.recordName, options);
    const staging = stored.record?.staging;
    if (!staging) return { ...((await format2Stages(store, name, owned, options)) ?? noStages), stored };
    const sibling = staging.waiting.length > 0 ? await readSibling(store, this.nextName, options) : null;
    const entry = sibling && staging.waiting.find(({ after }) => after !== sibling.id);
    const version = entry && this.#asStaged(sibling, entry);
    return { stored, staging, newest: version ? { entry, version } : undefined };
  }

  #asStaged(sibling: SecretVersion, { id, records }: Staged): SecretVersion | undefined {
    const version = this.slot.present(sibling, { id, at: sibling.createdAt });
    return version && { ...version, records: withRecords(records).records };
  }

  /** Where metadata belongs to the secret and not to a version, a staged version shows that of the real name. */
  #beside(published: CurrentVersion | null, staged: SecretVersion): CurrentVersion {
    const { metadata } = published && (this.store.setMetadata || this.owned) ? published : staged;
    return { ...staged, metadata, transitional: published?.transitional };
  }

  #remember<Version extends SecretVersion>(version: Version): Version {
    if (!this.owned && !nameInStagedId(version.id) && !this.store.rules.nameInId(version.id)?.endsWith(nextNameOf("")))
      return version;
    const known = knownVersions.get(this.store) ?? new Map<string, SecretVersion>();
    if (known.size >= maxKnownVersions) known.clear();
    knownVersions.set(this.store, known.set(version.id, version));
    return version;
  }

  /** Reads any version that this secret has had, whether it was published or staged. */
  async version(id: string): Promise<SecretVersion> {
    const known = knownVersion(this.store, id);
    if (known) return known;
    const { current, absence } = nameInStagedId(id)
      ? { current: null, absence: undefined }
      : await settled(this.slot.version(id));
    if (current) return unlessRevoked(this.store, { ...current, name: ownerOfNext(current.name) ?? current.name });
    if (absence && !ownerOfNext(this.store.rules.nameInId(wholeIdOf(id)) ?? "")) throw absence;

    const staged = await this.#stagedVersion(id, (await this.look({ staged: true })).stages);
    if (staged) return unlessRevoked(this.store, staged);
    throw new StoreError(
      "not_found",
      `That staged version of ${quoted(this.name)} is gone: it was given up, or the secret was removed. ` +
        "Plan again to get the current version.",
    );
  }

  /** The id of a staged version of format 2 does not always say so, but its sibling is then still there. */
  async wasStaged(id: string): Promise<boolean> {
    if (nameInStagedId(id)) return true;
    const origin = wholeIdOf(id);
    return ownerOfNext(this.store.rules.nameInId(origin) ?? (await this.store.readVersion(origin)).name) !== undefined;
  }

  async #stagedVersion(id: string, { staging, newest }: Stages): Promise<SecretVersion | undefined> {
    const origin = wholeIdOf(id);
    if (newest?.entry.id === origin) return newest.version;
    const alias = staging?.published.find((entry) => entry.id === origin);
    if (alias) return withAlias(await unlessRevoked(this.store, await this.slot.version(alias.copy)), alias);
    // The value of an entry is the version that the next entry was written on top of.
    const place = staging?.waiting.findIndex((entry) => entry.id === origin) ?? -1;
    const [entry, versionId] = [staging?.waiting[place], staging?.waiting[place - 1]?.after];
    if (!entry || !versionId) return undefined;
    return this.#asStaged(await unlessRevoked(this.store, await this.store.readVersion(versionId)), entry);
  }

  /** Resolves with the new version as consumers are to have it. */
  async write(seen: Snapshot, value: NewValue, options: ValueOptions & StagingOptions) {
    return this.#remember(
      await (options.staged ? this.#stage(seen, value, options) : seen.contents.write(value, options)),
    );
  }

  async #stage(seen: Snapshot, given: NewValue, options: ValueOptions & StagingOptions): Promise<SecretVersion> {
    const { store } = this;
    const { stored, staging } = await this.#recorded(seen);
    const usernames = options.usernames === undefined ? staging.usernames : (options.usernames ?? undefined);
    const value = usernames ? inTurn(this.name, usernames, seen.published, given) : given;
    // The recipe is recorded on every store, because the published copy would count as set by hand without it.
    const { recipe, isRollback } = options.records ?? {};
    const records = { recipe: isRecipe(value) ? recordOfRecipe(value) : recipe, isRollback };
    let after = await readSibling(store, this.nextName, { afresh: !seen.stages.newest });
    const isLeftOver =
      after && !seen.pending && (seen.stagedId !== undefined || after.records?.stagedOver !== undefined);
    if (after && !this.owned && !after.records?.stagedOver) await requireOwnSibling(store, this.name, seen.published);
    if (isLeftOver) after = await this.#dropSibling(stored).then(() => null);

    const entry = { id: newStagedId(this.name), over: markOf(seen.published), after: after?.id ?? null, records };
    const earlier = after && seen.stages.newest ? [seen.stages.newest.entry, ...staging.waiting] : [];
    const waiting = [entry, ...earlier.filter(({ id }, place) => place === 0 || id !== earlier[0]?.id)].slice(
      0,
      maxAliases,
    );
    const announce = async () =>
      void (await saveRecord(store, stored, { ...stored.record, staging: { ...staging, usernames, waiting } }));
    const written = await seen.contents.stage({ name: this.nextName, after, announce }, value, options);
    if (this.owned && isFormat2(seen.stages)) await dropSharedSibling(this.access, this.name);
    const staged = this.#asStaged(written, entry);
    if (staged) return this.#beside(seen.published, staged);
    throw noSuchKeys(this.name, this.owned ? keyNames(this.owned) : []);
  }

  /** The record of a staged secret, with a publication added that it does not show yet. */
  async #recorded({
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
  #dropSibling({ record }: StoredRecord): Promise<void> {
    return record?.trashed ? this.store.delete(this.nextName) : this.store.erase(this.nextName);
  }

  /**
   * Publishes the staged version with this id, and resolves with the published copy. One that is published already is
   * left as it is. One that a later write has overtaken gives null.
   */
  async publish(seen: Snapshot, id: string): Promise<SecretVersion | null> {
    const { pending, published } = seen;
    if (pending && isSameVersion(pending.id, id)) {
      const copy = this.owned ? pending : (await copyOf(this.store, pending)).copy;
      const { metadata, records } = pending;
      const written = await seen.contents.write(copy, { metadata, records });
      if (!published && metadata && !this.owned) await this.store.setMetadata?.(this.name, metadata);
      await this.#finishPublication(seen, pending, written);
      return written;
    }
    if (!published) return null;
    if (!pending && isSameVersion(seen.stagedId, id)) {
      await this.#finishPublication(
        seen,
        withAlias(published, { id: wholeIdOf(id), at: seen.current?.createdAt ?? "" }),
        published,
      );
      return published;
    }
    const version = await orMissing(this.version(id));
    return version && this.rules.hasValue(published, version) ? published : null;
  }

  /** The record goes on naming the sibling until that is gone, so a repeat, or a removal, finds what is left. */
  async #finishPublication(seen: Snapshot, staged: SecretVersion, copy: SecretVersion): Promise<void> {
    let { stored, staging } = await this.#recorded({ ...seen, pending: staged });
    const save = (changed: Staging) => saveRecord(this.store, stored, { ...stored.record, staging: changed });
    const hasSibling = staging.waiting.length > 0 || seen.stages.newest !== undefined;
    staging = withPublication(staging, staged, copy);
    stored = await save(staging);
    if (this.owned && isFormat2(seen.stages)) await dropSharedSibling(this.access, this.name);
    // While a CA is rotated, its sibling holds the transitional version.
    if (hasSibling && outlivesSibling(this.store, wholeIdOf(staged.id)) && !seen.published?.transitional)
      await this.#dropSibling(stored);
    await save({ ...staging, waiting: [] });
  }

  /** From now on commands stage the secret's new versions too. */
  async startStaging(usernames: string[] | undefined): Promise<void> {
    const seen = await this.look({ staged: true });
    if (seen.isStaged && isDeepStrictEqual(seen.stages.staging?.usernames, usernames)) return;
    // A version that format 2 left pending is found only while the record says nothing of staging.
    if (seen.pending && isFormat2(seen.stages)) return;
    const { stored, staging } = await this.#recorded(seen);
    await saveRecord(this.store, stored, { ...stored.record, staging: { ...staging, usernames } });
  }

  /** Nothing may be pending, so whatever the sibling holds is a published copy or was given up. */
  async endStaging({ stages, published }: Snapshot): Promise<void> {
    const stored = stages.stored ?? (await readRecord(this.store, this.recordName));
    if (this.owned && isFormat2(stages)) await leaveSharedSibling(this.access, this.name, this.owned);
    if (!published?.transitional) await this.#dropSibling(stored);
    await saveRecord(this.store, stored, withoutResource(stored));
  }

  /** Until a staged secret has a published version, its sibling keeps the metadata for it. */
  async setMetadata(
    { published }: Pick<Snapshot, "published">,
    staged: boolean | null,
    metadata: JsonObject,
  ): Promise<void> {
    const { store, name } = this;
    await store.setMetadata?.(staged && !published ? this.nextName : name, metadata);
    // A placeholder's own metadata cannot be read along with a value until it has one.
    const marker = this.place.isPlaceholder && (await readSibling(store, markerNameOf(name)));
    if (marker) await store.setMetadata?.(marker.name, metadata);
  }

  /**
   * Removes the secret with its siblings. `seen` must include the stages. A pending version is removed by `pendingHow`,
   * and goes first, because nothing would lead back to it once the secret was gone.
   */
  async remove(seen: Snapshot, how: RemovalMethod, { claim, pendingHow = how }: RemovalOptions = {}): Promise<void> {
    const { store } = this;
    const { published, pending, contents, stages } = seen;
    await contents.requireRemovable(claim);
    let stored = stages.stored ?? (await readVisibleRecord(store, this.recordName));
    const rotating = published?.transitional && (await readSibling(store, this.nextName));

    if (pending && stages.newest && pendingHow === "trash") {
      stored = await saveRecord(store, stored, { ...stored.record, trashed: stages.newest.entry });
      await store.trash.discard(this.nextName, (await this.#siblingHolding(pending)).id);
    } else if (rotating)
      await (how === "trash" ? store.trash.discard(rotating.name, rotating.id) : store.delete(rotating.name));
    else if (stages.staging?.waiting.length || isFormat2(stages)) await this.#dropSibling(stored);
    if (this.owned && isFormat2(stages)) await leaveSharedSibling(this.access, this.name, this.owned);

    await contents.remove(how, claim);
    forgetVersions(store);
    // The revoked versions have gone with the secret, since the trash does not keep them.
    const revoked = published ? undefined : stored.record?.revoked;
    if (stored.version) await saveRecord(store, stored, { ...withoutResource(stored), revoked });
    const undelivered = !this.owned && !store.mark && (await readSibling(store, deliveryNameOf(this.name)));
    if (undelivered) await store.erase(undelivered.name);
  }

  /** Pending keys of format 2 are in a sibling that other owners share, so they get one of their own first. */
  async #siblingHolding(pending: SecretVersion): Promise<SecretVersion> {
    const sibling = await readSibling(this.store, this.nextName);
    if (sibling || !this.owned) return sibling ?? this.store.read(this.nextName);
    const copy = asCredential(membersHolding(pending, this.owned));
    return this.store.write(this.nextName, copy, { replaces: null, metadata: null });
  }
}

const withoutResource = ({ record }: StoredRecord) => ({
  ...record,
  staging: undefined,
  resource: undefined,
  delivery: undefined,
});

/** A generated password goes to the idle login. Any other value must already be its turn's. */
function inTurn(name: string, usernames: string[], published: SecretVersion | null, value: NewValue): NewValue {
  if (!isRecipe(value)) requireTurn(name, usernames, published, value);
  if (!isRecipe(value) || value.type !== "user") return value;
  return { ...value, parameters: { ...value.parameters, username: idleLogin(usernames, usernameOf(published)) ?? "" } };
}

export interface StagingOptions {
  staged?: boolean | null | undefined;
  /** A resource gives its logins, or null if it has only one. A command leaves them as the record has them. */
  usernames?: string[] | null | undefined;
}

export interface RemovalOptions {
  claim?: KeysClaim | undefined;
  pendingHow?: RemovalMethod | undefined;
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
