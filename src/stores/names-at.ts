import { withLeadingSlash } from "../secrets/credential.js";
import { digestOfKeys } from "../secrets/owned-keys.js";
import { keysTrashNameOf, nextNameOf, trashNameOf } from "../secrets/reserved-names.js";
import { hasCode } from "./errors.js";
import { ownersOf } from "./owned-keys/owners.js";
import type { Store } from "./store.js";
import { NoVersionsError, readValue } from "./unversioned.js";

async function isSecret(store: Store, name: string): Promise<boolean> {
  if (store.rules.nameFault(name)) return false;
  return readValue(store, name).then(
    () => true,
    (error: unknown) => {
      if (hasCode(error, "deleted", "destroyed")) return true;
      if (hasCode(error, "not_found", "forbidden")) return false;
      throw error;
    },
  );
}

async function secretsAmong(store: Store, names: string[]): Promise<string[]> {
  const found = await Promise.all(names.map((name) => isSecret(store, name)));
  return names.filter((_, index) => found[index]);
}

function noneWithoutVersions(error: unknown): [] {
  if (error instanceof NoVersionsError) return [];
  throw error;
}

/** A trash lies beside its secret, in a folder that may not be listed, so its name is worked out instead. */
async function withTrashes(store: Store, name: string): Promise<string[]> {
  const found = await secretsAmong(store, [name, trashNameOf(name)]);
  const owners = found.includes(name) ? await ownersOf(store, name).catch(noneWithoutVersions) : [];
  const keysTrashes = owners.map(({ keys }) => keysTrashNameOf(name, digestOfKeys(keys)));
  return [...found, ...(await secretsAmong(store, keysTrashes))];
}

/**
 * A --path covers the secrets below it and the secret of that very name, because both stores allow the two side by
 * side. The reserved names that hold values of those secrets are included.
 */
export async function namesAt(store: Store, path: string): Promise<string[]> {
  const name = withLeadingSlash(path);
  const below = await store.list(name);
  const exact = store.rules.nameFault(name) ? [] : [name, nextNameOf(name)];
  return [...(await Promise.all(exact.map((each) => withTrashes(store, each)))).flat(), ...below];
}
