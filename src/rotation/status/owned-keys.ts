import type { SecretVersion } from "../../secrets/credential.js";
import { digestOfKeys, formatPlacement, keyNames, type OwnedKeys } from "../../secrets/owned-keys.js";
import { nextNameOf, ownerOfKeysTrash, ownerOfNext, ownerOfOriginTable } from "../../secrets/reserved-names.js";
import { readEach } from "../../stores/bulk.js";
import { orUnreadable } from "../../stores/errors.js";
import { ownersOf } from "../../stores/owned-keys/owners.js";
import { keysInTrash } from "../../stores/owned-keys/trash.js";
import { withOwnedKeys } from "../../stores/owned-keys/view.js";
import { readVisibleStages } from "../../stores/staging/stages.js";
import type { Store } from "../../stores/store.js";
import { surveyTrash, type TrashRow } from "./trash.js";

interface OwnedKeysFound {
  live: { version: SecretVersion; pending: SecretVersion | null; keys: string }[];
  trash: TrashRow[];
}

/**
 * The survey covers what owners of keys hold, and what they have moved to the trash. `listed` must include reserved
 * names, because a secret is asked about only if one of those shows an owner, or if it is in `mayBeShared`.
 */
export async function surveyOwnedKeys(store: Store, listed: string[], mayBeShared: string[]): Promise<OwnedKeysFound> {
  const maps = new Map<string, { name: string; trashNames: string[] }>();
  function add(given: string | undefined, ...trashNames: string[]): void {
    if (given === undefined) return;
    const name = ownerOfNext(given) ?? given;
    const known = maps.get(store.rules.nameKey(name));
    maps.set(store.rules.nameKey(name), { name, trashNames: [...(known?.trashNames ?? []), ...trashNames] });
  }
  for (const name of listed) add(ownerOfKeysTrash(name), name);
  for (const name of [...listed.map(ownerOfOriginTable), ...mayBeShared]) add(name);
  const found = await readEach([...maps.values()], ({ name, trashNames }) => surveyMap(store, name, trashNames));
  return { live: found.flatMap(({ live }) => live), trash: found.flatMap(({ trash }) => trash) };
}

async function surveyMap(store: Store, name: string, trashNames: string[]): Promise<OwnedKeysFound> {
  const owners = await ownersOf(store, name, nextNameOf(name));
  const live = await readEach(
    owners.filter(({ removed }) => !removed),
    async ({ owned }) => {
      const { published, pending } = await readVisibleStages(withOwnedKeys(store, owned), name);
      const version = published ?? pending;
      return version ? [{ version, pending, keys: formatPlacement(owned) }] : [];
    },
  );

  const trashes = await readEach(trashNames, (trashName) => orUnreadable(store.read(trashName)));
  const candidates = [
    ...trashes.flatMap((version) => (version && keysInTrash(version)) ?? []),
    ...owners.map(({ owned }) => owned),
  ];
  // Where an owner's note names the same keys as a trash, it comes later and wins, because it knows their type.
  const distinct = new Map<string, OwnedKeys>(candidates.map((owned) => [digestOfKeys(keyNames(owned)), owned]));
  const trash = await readEach([...distinct.values()], async (owned) =>
    (await surveyTrash(withOwnedKeys(store, owned), [name])).map((row) => ({ ...row, keys: formatPlacement(owned) })),
  );
  return { live: live.flat(), trash: trash.flat() };
}
