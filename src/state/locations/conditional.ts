import { hash } from "node:crypto";
import { EncryptionError } from "../../encryption/errors.js";
import { changedBySomeoneElse } from "./location.js";

/** The storage must replace a state in one step, on condition that the state is still at a given version. */
interface VersionedStorage {
  fetch(): Promise<{ bytes: Buffer; version: string } | undefined>;
  /**
   * The result is the new version, or undefined if the condition failed. If no version is given, the condition is that
   * no state exists yet.
   */
  replace(bytes: Buffer, version: string | undefined, lockId: string): Promise<string | undefined>;
}

const maxAttempts = 3;
const digestOf = (bytes: Buffer) => hash("sha256", bytes);

/** No write ever replaces a state that this process has neither read nor written. */
export function conditionally(storage: VersionedStorage) {
  let knownVersion: string | undefined;
  // A write whose reply was lost may have landed. The next attempt then fails its condition, and finds our own bytes.
  const unconfirmed = new Set<string>();

  return {
    needsNewSerial: false,
    writesConditionally: true,

    async read(): Promise<Buffer | undefined> {
      const stored = await storage.fetch();
      knownVersion = stored?.version;
      return stored?.bytes;
    },

    async write(bytes: Buffer, lockId: string): Promise<void> {
      unconfirmed.add(digestOf(bytes));
      for (let attempt = 1; attempt <= maxAttempts; attempt++) {
        const written = await storage.replace(bytes, knownVersion, lockId);
        const stored = written === undefined ? await storage.fetch() : { bytes, version: written };
        const hasLanded = stored?.bytes.equals(bytes);
        const isUnchanged = stored?.version === knownVersion;
        const isOurEarlierWrite = () => stored !== undefined && unconfirmed.has(digestOf(stored.bytes));
        if (!hasLanded && !isUnchanged && !isOurEarlierWrite()) throw changedBySomeoneElse();
        knownVersion = stored?.version;
        if (hasLanded) return unconfirmed.clear();
      }
      throw new EncryptionError(
        "The server keeps refusing a conditional write, although the state is unchanged. Check the server and its log.",
      );
    },
  };
}
