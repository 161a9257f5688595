import { withLeadingSlash } from "../secrets/credential.js";
import { nextNameOf, trashNameOf } from "../secrets/reserved-names.js";
import { hasCode } from "./errors.js";
import type { Store } from "./store.js";
import { readValue } from "./unversioned.js";

/**
 * A --path covers the secrets below it and the secret of that very name, because both stores allow the two side by
 * side. The reserved names that belong to those secrets are included.
 */
export async function namesAt(store: Store, path: string): Promise<string[]> {
  const name = withLeadingSlash(path);
  const ifSecret = (candidate: string) =>
    readValue(store, candidate).then(
      () => [candidate],
      (error: unknown) => {
        if (hasCode(error, "deleted", "destroyed")) return [candidate];
        if (hasCode(error, "not_found", "forbidden")) return [];
        throw error;
      },
    );
  const below = await store.list(name);
  const exact = store.rules.nameFault(name) ? [] : [name, trashNameOf(name), nextNameOf(name)];
  return [...(await Promise.all(exact.map(ifSecret))).flat(), ...below];
}
