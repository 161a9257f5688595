import { isDeepStrictEqual } from "node:util";
import { type SecretVersion, withLeadingSlash } from "../secrets/credential.js";
import type { JsonObject } from "../secrets/json.js";
import { isSameVersion, type OwnedKeys, wholeIdOf } from "../secrets/owned-keys.js";
import { deliveryNameOf, markerNameOf, nextNameOf, ownerOfNext, recordNameOf } from "../secrets/reserved-names.js";
import { quoted } from "../secrets/text.js";
import { orMissing, StoreError } from "../stores/errors.js";
import { copyOf } from "../stores/linked-copy.js";
import type { Store } from "../stores/store.js";
import { keysSlot } from "./keys/slot.js";
import { isFormat2, leaveSharedSibling } from "./migration.js";
import { type ReadOptions, readSibling, readVisibleRecord, saveRecord } from "./record.js";
import { unlessRevoked } from "./revocations.js";
import {
  type Access,
  type NewValue,
  type Ownership,
  type RemovalMethod,
  type Slot,
  settled,
  type ValueOptions,
  type ValueRules,
} from "./slot.js";
import type { Snapshot } from "./snapshot.js";
import { judgeStages, nameInStagedId, noStages, withAlias } from "./stages.js";
import { StagedVersions, type StagingOptions, withoutResource } from "./staging.js";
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
  readonly #staging: StagedVersions;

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
    this.#staging = new StagedVersions(access, name, owned, this.slot);
  }

  get rules(): ValueRules {
    return this.slot.rules;
  }

  async look({ staged, held, expectsNone, afresh }: LookOptions = {}): Promise<Snapshot> {
    const [contents, stages] = await Promise.all([
      this.slot.look({ afresh, expectsNone: expectsNone && !staged }),
      staged ? this.#staging.read(held, { afresh }) : noStages,
    ]);
    const published = contents.current;
    const { pending, alias } = judgeStages(stages, published, this.rules);
    const aliased = alias && published ? withAlias(published, alias) : undefined;
    const current = pending
      ? this.#staging.beside(published, pending)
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

    const staged = await this.#staging.version(id, (await this.look({ staged: true })).stages);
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

  /** Resolves with the new version as consumers are to have it. */
  async write(seen: Snapshot, value: NewValue, options: ValueOptions & StagingOptions) {
    return this.#remember(
      await (options.staged ? this.#staging.stage(seen, value, options) : seen.contents.write(value, options)),
    );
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
      await this.#staging.finishPublication(seen, pending, written);
      return written;
    }
    if (!published) return null;
    if (!pending && isSameVersion(seen.stagedId, id)) {
      await this.#staging.finishPublication(
        seen,
        withAlias(published, { id: wholeIdOf(id), at: seen.current?.createdAt ?? "" }),
        published,
      );
      return published;
    }
    const version = await orMissing(this.version(id));
    return version && this.rules.hasValue(published, version) ? published : null;
  }

  /** From now on commands stage the secret's new versions too. */
  async startStaging(usernames: string[] | undefined): Promise<void> {
    const seen = await this.look({ staged: true });
    if (seen.isStaged && isDeepStrictEqual(seen.stages.staging?.usernames, usernames)) return;
    // A version that format 2 left pending is found only while the record says nothing of staging.
    if (seen.pending && isFormat2(seen.stages)) return;
    const { stored, staging } = await this.#staging.recorded(seen);
    await saveRecord(this.store, stored, { ...stored.record, staging: { ...staging, usernames } });
  }

  endStaging(seen: Snapshot): Promise<void> {
    return this.#staging.end(seen);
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
  async remove(
    seen: Snapshot,
    how: RemovalMethod,
    { ownership, pendingHow = how }: RemovalOptions = {},
  ): Promise<void> {
    const { store } = this;
    const { published, pending, contents, stages } = seen;
    await contents.requireRemovable(ownership);
    let stored = stages.stored ?? (await readVisibleRecord(store, this.recordName));
    const rotating = published?.transitional && (await readSibling(store, this.nextName));

    if (pending && stages.newest && pendingHow === "trash") {
      stored = await saveRecord(store, stored, { ...stored.record, trashed: stages.newest.entry });
      await store.trash.discard(this.nextName, (await this.#staging.siblingHolding(pending)).id);
    } else if (rotating)
      await (how === "trash" ? store.trash.discard(rotating.name, rotating.id) : store.delete(rotating.name));
    else if (stages.staging?.waiting.length || isFormat2(stages)) await this.#staging.dropSibling(stored);
    if (this.owned && isFormat2(stages)) await leaveSharedSibling(this.access, this.name, this.owned);

    await contents.remove(how, ownership);
    forgetVersions(store);
    // The revoked versions have gone with the secret, since the trash does not keep them.
    const revoked = published ? undefined : stored.record?.revoked;
    if (stored.version) await saveRecord(store, stored, { ...withoutResource(stored), revoked });
    const undelivered = !this.owned && !store.mark && (await readSibling(store, deliveryNameOf(this.name)));
    if (undelivered) await store.erase(undelivered.name);
  }
}

export interface RemovalOptions {
  ownership?: Ownership | undefined;
  pendingHow?: RemovalMethod | undefined;
}
