import type { SecretVersion } from "../secrets/credential.js";
import { keyNames, wholeIdOf } from "../secrets/owned-keys.js";
import { noSuchKeys } from "../stores/errors.js";
import { nameInUse, otherNameInUse, type TrashContents } from "../stores/trash.js";
import { format2Entry, format2TrashedStage } from "./migration.js";
import { readSibling, readVisibleRecord, type Staged, updateRecord } from "./record.js";
import { ManagedSecret } from "./secret.js";
import { digestOfId, markOf, newStagedId } from "./stages.js";

// A managed secret's trash is that of its slot, together with the version that was pending when it was removed.

export interface ManagedTrash extends Omit<TrashContents, "state"> {
  /** A secret is `staged` if it is live, and only a staged version of it is in the trash. */
  state: TrashContents["state"] | "staged";
}

/** Finds the staged version in the trash. `take` brings it back under the sibling's name, and gives its entry. */
async function trashedStage(secret: ManagedSecret) {
  const { store, name, owned, nextName } = secret;
  const stored = await readVisibleRecord(store, secret.recordName, { afresh: true });
  const entry = stored.record?.trashed;
  const forget = () => updateRecord(store, secret.recordName, (record) => ({ ...record, trashed: undefined }));
  if (entry) {
    // A restore that was interrupted may have brought the sibling back already.
    const sibling = await readSibling(store, nextName, { afresh: true });
    const inTrash = await store.trash.inspect(nextName);
    const contents =
      inTrash ??
      (sibling && entry.isRestoring !== undefined
        ? { state: "trashed" as const, versions: 1, trashedAt: sibling.createdAt }
        : null);
    const purge = () => store.trash.purge(nextName).then(forget);
    const take = async () => entry;
    return { contents: contents && { ...contents, versions: 1, type: owned?.type ?? contents.type }, take, purge };
  }

  const format2 = store.rules.nameFault(nextName) ? undefined : await format2TrashedStage(store, name, owned);
  if (!format2) return undefined;
  async function take(): Promise<Staged | undefined> {
    const { records, value } = (await format2?.take()) ?? {};
    // A CA that was being rotated needs its sibling, and nothing more.
    if (!records?.stagedOver && !value) return undefined;
    const trashed = { ...format2Entry(newStagedId(name), records), isRestoring: false };
    if (value && !(await readSibling(store, nextName)))
      await store.write(nextName, value, { replaces: null, metadata: null });
    await updateRecord(store, secret.recordName, (record) => ({ ...record, trashed }));
    if (value) await format2?.purge();
    return trashed;
  }
  return { ...format2, take };
}

export async function inspectTrash(secret: ManagedSecret): Promise<ManagedTrash | null> {
  const own = await secret.slot.trash.inspect();
  const staged = own ? undefined : (await trashedStage(secret))?.contents;
  if (!staged) return own;
  // A staged version stands for a secret that was trashed before it was ever published.
  const isAlone = staged.state !== "superseded" && !(await secret.look({ afresh: true })).published;
  return isAlone ? staged : { ...staged, state: "staged" };
}

/** Brings the secret back under its own name. A version that was pending is pending again. */
export async function restoreFromTrash(secret: ManagedSecret, { overwrite = false } = {}): Promise<void> {
  const { store, slot, recordName, nextName } = secret;
  const [own, staged] = await Promise.all([slot.trash.inspect(), trashedStage(secret)]);
  const isOnTop = own?.state === "superseded" && overwrite;
  const isSiblingInUse = !isOnTop && staged?.contents && (await secret.look({ staged: true, afresh: true })).pending;
  if (isSiblingInUse && !own && staged.contents?.state === "superseded") throw nameInUse(secret.name);
  const entry = staged?.contents && !isOnTop && (!isSiblingInUse || !own) ? await staged.take() : undefined;
  if (!entry) {
    if (own || !staged?.contents) await slot.trash.restore(overwrite);
    return;
  }

  // The restored copy may get another id, and after an interruption only the record knows that it is the same version.
  const waitsForOwn =
    own?.formerId !== undefined && [own.formerId, wholeIdOf(own.formerId)].map(digestOfId).includes(entry.replaces);
  const { record } = await updateRecord(store, recordName, (found) => ({
    ...found,
    trashed: { ...entry, isRestoring: waitsForOwn || found.trashed?.isRestoring === true },
  }));
  if (own) await slot.trash.restore(overwrite);
  await store.trash.restore(nextName);

  const { published, contents } = await secret.look({ afresh: true });
  if (secret.owned) await contents.takeOver({});
  const replaces = record?.trashed?.isRestoring ? markOf(published) : entry.replaces;
  const waiting = [{ id: entry.id, records: entry.records, replaces, siblingBefore: null }];
  await updateRecord(store, recordName, (found) => ({
    ...found,
    trashed: undefined,
    staging: { published: [], ...found.staging, waiting },
  }));
  // Format 2 also trashed copies of versions that were published long before.
  const seen = await secret.look({ staged: true });
  if (seen.stagedId) await secret.publish(seen, seen.stagedId);
}

/** Copies what the trash holds to a free name, and leaves the trash as it is. */
export async function restoreUnder(secret: ManagedSecret, otherName: string): Promise<SecretVersion> {
  const { store, slot, owned, nextName } = secret;
  const staged = (await slot.trash.inspect()) ? undefined : await trashedStage(secret);
  if (!staged?.contents) return slot.trash.restoreAs(otherName);
  if (!owned) return store.trash.restoreAs(nextName, otherName);

  const other = new ManagedSecret(secret.access, { name: otherName, owned });
  const seen = await other.look({ afresh: true });
  if (seen.current) throw otherNameInUse(otherName);
  const entry = await staged.take();
  await updateRecord(store, secret.recordName, (found) => ({
    ...found,
    trashed: entry && { ...entry, isRestoring: false },
  }));
  const sibling = await store.trash.restore(nextName);
  await store.trash.discard(nextName, sibling.id);
  const value = slot.present(sibling, { id: sibling.id, at: sibling.createdAt });
  if (!value) throw noSuchKeys(secret.name, keyNames(owned));
  return other.write(seen, value, { metadata: null, records: { recipe: entry?.records.recipe } });
}

/** Resolves with the number of versions that were deleted. Copies that a failed removal left count as none. */
export async function purgeTrash(secret: ManagedSecret): Promise<number> {
  const [own, staged] = await Promise.all([secret.slot.trash.inspect(), trashedStage(secret)]);
  await secret.slot.trash.purge();
  await staged?.purge();
  return (own?.versions ?? 0) + (staged?.contents?.versions ?? 0);
}
