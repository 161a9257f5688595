import type { SecretVersion } from "../secrets/credential.js";
import type { Fingerprinter } from "../secrets/fingerprint.js";
import { StoreError } from "./errors.js";
import type { CurrentVersion, Store } from "./store.js";

/** A request needed versions, and the secret lies where the store keeps none. */
export class NoVersionsError extends StoreError {
  constructor(message: string) {
    super("unsupported", message);
  }
}

/**
 * A caller that needs no version can read the current value even where the store keeps no versions. Such a value has an
 * empty id and time.
 */
export function readValue(store: Store, name: string): Promise<CurrentVersion> {
  return store.read(name).catch((error: unknown) => {
    if (error instanceof NoVersionsError && store.readUnversioned) return store.readUnversioned(name);
    throw error;
  });
}

/** A secret that has no versions is pinned by its keyed fingerprint instead. The id is a stored format. */
export const valueIdOf = (version: SecretVersion, keyed: Fingerprinter) => `${version.name}@${keyed(version)}`;

export const nameInValueId = (id: string) => /^(\/.{1,1024})@hmac-sha256:[0-9a-f]{64}$/su.exec(id)?.[1];
