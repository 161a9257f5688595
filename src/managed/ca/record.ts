import { isDeepStrictEqual } from "node:util";
import type { Credential, SecretVersion } from "../../secrets/credential.js";
import { certificateOf, sha256Of } from "../../secrets/inspection.js";
import { Queue } from "../../secrets/queue.js";
import { withRecords } from "../../secrets/records.js";
import { authorityRecordNameOf } from "../../secrets/reserved-names.js";
import { type Rotation, type Rotations, withTransitionalOf } from "../../stores/abilities.js";
import { orForbidden } from "../../stores/errors.js";
import type { CurrentVersion, Store } from "../../stores/store.js";
import { type AuthorityRecord, type ReadOptions, readVisibleRecord, updateRecord } from "../record.js";

// A CA's record has a sibling of its own, because the resources of its leaves write to it too.

export const isAuthority = (credential: Credential | null | undefined): credential is Credential =>
  credential?.type === "certificate" && certificateOf(credential)?.ca === true;

export async function readAuthority(store: Store, name: string, options?: ReadOptions): Promise<AuthorityRecord> {
  return (await readVisibleRecord(store, authorityRecordNameOf(name), options)).record?.authority ?? {};
}

const writers = new Queue();

/** The leaves of one run take turns, since a store without check-and-set would lose all but one of their changes. */
export function updateAuthority(store: Store, name: string, change: (record: AuthorityRecord) => AuthorityRecord) {
  const changed = (record: AuthorityRecord) => {
    const kept = Object.entries(change(record)).filter(([, value]) => value && !isDeepStrictEqual(value, []));
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  };
  return writers.run(async () => {
    const seen = await readAuthority(store, name, { afresh: true });
    if (isDeepStrictEqual(changed(seen) ?? {}, seen)) return;
    const save = (empty?: AuthorityRecord) =>
      updateRecord(store, authorityRecordNameOf(name), ({ authority = {} }) => ({
        authority: changed(authority) ?? empty,
      }));
    // An identity that may not delete the record leaves it empty.
    if (changed(seen) || !(await orForbidden(save()))) await save({});
  }, store.rules.nameKey(name));
}

/** The store must not prune these versions of a CA, because they are still trusted. */
export async function versionsToKeep(store: Store, current: SecretVersion | null): Promise<string[] | undefined> {
  return current && isAuthority(current)
    ? (await readAuthority(store, current.name)).replaced?.map(({ id }) => id)
    : undefined;
}

/** Reads a rotation and its recipes from the CA's metadata, or from the record if someone has replaced that. */
export async function readRotation(store: Store, rotations: Rotations, name: string): Promise<Rotation> {
  const rotation = await markedOrRecorded(store, rotations, name);
  async function readStaged() {
    const staged = await rotation.readStaged();
    if (!staged || staged.records?.recipe) return staged;
    return { ...staged, ...withRecords({ recipe: (await readAuthority(store, name)).transitional?.recipe }) };
  }
  const { current } = rotation;
  const record = isAuthority(current) && !current.records?.recipe ? await readAuthority(store, name) : {};
  const recipe = record.listedSince === sha256Of(current) ? record.recipe : undefined;
  return {
    ...rotation,
    current: { ...current, ...withRecords({ ...current.records, recipe: recipe ?? current.records?.recipe }) },
    readStaged,
  };
}

async function markedOrRecorded(store: Store, rotations: Rotations, name: string): Promise<Rotation> {
  const marked = await rotations.read(name);
  if (marked.mark || !isAuthority(marked.current)) return marked;
  const { transitional } = await readAuthority(store, name, { afresh: true });
  const recorded = transitional && (await rotations.read(name, transitional));
  // Version numbers start again after a secret is deleted.
  if (!recorded || recorded.replaced?.id !== transitional.id) return marked;
  // If the rest of the metadata is there, the stage step was interrupted before its mark, and is taken again.
  return recorded.isSwitched || !marked.current.records?.recipe ? recorded : marked;
}

/** Adds the transitional version of a CA that has lost its mark. */
export async function withTransitional(store: Store, version: CurrentVersion, options?: ReadOptions) {
  const { rotations } = store;
  if (!rotations || version.transitional || !version.id || !isAuthority(version)) return version;
  if (!(await readAuthority(store, version.name, options)).transitional) return version;
  const { transitional } = await withTransitionalOf(await readRotation(store, rotations, version.name));
  return transitional ? { ...version, transitional } : version;
}

/** The mark goes only with the rest of the metadata, so a recipe that is still there spares a refresh the record. */
export async function readWithTransitional(store: Store, name: string, options: ReadOptions): Promise<CurrentVersion> {
  const version = await store.readOnce(name, options);
  return version.records?.recipe && !options.afresh ? version : withTransitional(store, version, options);
}

/** Whoever records a CA's recipe again must put its mark back first, for the reason above. */
export async function restoreMark(store: Store, { name, transitional }: CurrentVersion): Promise<void> {
  const mark = transitional && store.rotations && (await readAuthority(store, name)).transitional;
  if (mark) await store.rotations?.mark(name, mark);
}
