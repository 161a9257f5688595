import { StoreError } from "./errors.js";
import type { CurrentVersion, Store } from "./store.js";

/** A request needed versions, and the secret lies where the store keeps none. */
export class NoVersionsError extends StoreError {
  constructor(message: string) {
    super("unsupported", message);
  }
}

/** Reads the current value, for a caller that can do without a version. Such a value has an empty id and time. */
export function readValue(store: Store, name: string): Promise<CurrentVersion> {
  return store.read(name).catch((error: unknown) => {
    if (error instanceof NoVersionsError && store.readUnversioned) return store.readUnversioned(name);
    throw error;
  });
}
