import type { SecretVersion } from "../secrets/credential.js";
import { orMissing } from "./errors.js";
import type { Store } from "./store.js";

/**
 * Finds the newest version before the current one that matches. Versions that can no longer be read are passed over.
 */
export async function findEarlierVersion(
  store: Store,
  name: string,
  matches: (version: SecretVersion) => boolean,
): Promise<SecretVersion | undefined> {
  for (const { id, status, version } of await store.history(name)) {
    if (status !== "previous") continue;
    const earlier = version ?? (await orMissing(store.readVersion(id)));
    if (earlier && matches(earlier)) return earlier;
  }
  return undefined;
}
