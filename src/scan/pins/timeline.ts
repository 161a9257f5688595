import { hmacFingerprinter } from "../../secrets/fingerprint.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { hasCode, orMissing } from "../../stores/errors.js";
import type { HistoryEntry, Store } from "../../stores/store.js";
import { NoVersionsError, readValue, valueIdOf } from "../../stores/unversioned.js";

export type Moment = Pick<HistoryEntry, "id" | "createdAt" | "status">;

/** A timeline is what the store says of one secret's versions. It holds no value. */
export type Timeline =
  | {
      /** The versions come newest first. There are none if there is no such secret. */
      versions: Moment[];
      /** A timeline is incomplete if only the current version could be seen. */
      isComplete: boolean;
    }
  | { uncheckedBecause: string };

export const onlyCurrent = (version: Omit<Moment, "status"> | null): Timeline => ({
  versions: version ? [{ id: version.id, createdAt: version.createdAt, status: "current" }] : [],
  isComplete: version === null,
});

async function readHistory(store: Store, name: string): Promise<Timeline> {
  const history = (await orMissing(store.history(name))) ?? [];
  return { versions: history.map(({ id, createdAt, status }) => ({ id, createdAt, status })), isComplete: true };
}

async function readUnversioned(store: Store, name: string): Promise<Timeline> {
  const version = await orMissing(readValue(store, name));
  if (!version) return onlyCurrent(null);
  const key = process.env.CREDHUB_FINGERPRINT_KEY?.trim();
  if (!key) return { uncheckedBecause: "The secret has no versions. Set the state's CREDHUB_FINGERPRINT_KEY." };
  return onlyCurrent({ id: valueIdOf(version, hmacFingerprinter(new Plaintext(key))), createdAt: "" });
}

/**
 * A timeline normally takes one request. On Vault the history needs a grant that a plan does not, and without that
 * grant a second request reads the current version.
 */
export function readTimeline(store: Store, name: string): Promise<Timeline> {
  return readHistory(store, name)
    .catch(async (error: unknown) => {
      if (error instanceof NoVersionsError) return readUnversioned(store, name);
      if (hasCode(error, "forbidden")) return onlyCurrent(await orMissing(store.read(name)));
      throw error;
    })
    .catch((error: unknown) => {
      if (hasCode(error, "forbidden", "unsupported", "refused")) return { uncheckedBecause: error.message };
      throw error;
    });
}
