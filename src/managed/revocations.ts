import { isDeepStrictEqual } from "node:util";
import type { VersionInfo } from "../secrets/credential.js";
import { keyNames, parseOwnedId, sharedKeys, wholeIdOf } from "../secrets/owned-keys.js";
import { recordNameOf, secretBeside } from "../secrets/reserved-names.js";
import { quoted } from "../secrets/text.js";
import { StoreError } from "../stores/errors.js";
import type { Store } from "../stores/store.js";
import { readVisibleRecord, updateRecord } from "./record.js";

// Where a store cannot destroy a version, the record of the whole secret says that it is revoked. Every read of an
// earlier version asks here, and then fails as it would if the version had been destroyed.

async function revocationsOf(store: Store, name: string) {
  if (store.rules.destroysAnyVersion) return [];
  return (await readVisibleRecord(store, recordNameOf(secretBeside(name).name))).record?.revoked ?? [];
}

export const revokedIds = async (store: Store, name: string) =>
  (await revocationsOf(store, name)).flatMap(({ ids }) => ids);

/** The current version cannot be revoked, so one that this run has seen as current takes no request. */
export async function isRevoked(store: Store, { id, name }: Pick<VersionInfo, "id" | "name">): Promise<boolean> {
  const [origin, owned] = [wholeIdOf(id), parseOwnedId(id)?.owned];
  if (store.lastSeenId?.(name) === origin) return false;
  return (await revocationsOf(store, name)).some(
    ({ ids, keys }) => ids.includes(origin) && (!keys || !owned || sharedKeys(keys, keyNames(owned)).length > 0),
  );
}

export async function unlessRevoked<Version extends VersionInfo>(store: Store, version: Version): Promise<Version> {
  if (!(await isRevoked(store, version))) return version;
  throw new StoreError(
    "destroyed",
    `That version of ${quoted(secretBeside(version.name).name)} was revoked, and cannot be used again. Choose another version.`,
  );
}

export interface Revocation {
  id: string;
  /** Other keys of a map may have got their present value in this version, and their ids must go on working. */
  keys: string[] | undefined;
}

export async function recordRevocations(store: Store, name: string, revocations: Revocation[]): Promise<void> {
  if (store.rules.destroysAnyVersion || revocations.length === 0) return;
  await updateRecord(store, recordNameOf(name), (record) => {
    const revoked = structuredClone(record.revoked ?? []);
    for (const { id, keys } of revocations) {
      const group = revoked.find((each) => isDeepStrictEqual(each.keys, keys));
      if (!group) revoked.push({ ids: [id], keys });
      else if (!group.ids.includes(id)) group.ids.push(id);
    }
    return { ...record, revoked };
  });
}
