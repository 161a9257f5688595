import type { SecretVersion } from "../secrets/credential.js";
import { orMissing } from "./errors.js";
import type { Store } from "./store.js";

/** The search goes back from the version before the current one, and passes over those whose value is gone. */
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
