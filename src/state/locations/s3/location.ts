import { EncryptionError } from "../../../encryption/errors.js";
import { isPrefix, objectNameOf, parseS3Address } from "../../addresses/s3-address.js";
import { conditionally } from "../conditional.js";
import {
  type Lock,
  Locked,
  lockWasReleased,
  lockWithId,
  PermanentError,
  parseLock,
  type WorkspaceLocation,
} from "../location.js";
import { openBucket } from "./bucket.js";
import { AccessDenied } from "./failures.js";
import { lockSuffix, workspaceObjects } from "./listing.js";
import { keptSettings } from "./object-settings.js";

/** The state has the object name that the s3 backend gives it, and the lock file of that backend's use_lockfile. */
export async function s3Location(source: string, variables: NodeJS.ProcessEnv): Promise<WorkspaceLocation> {
  const address = parseS3Address(source);
  if (isPrefix(address))
    throw new EncryptionError("It is a prefix, and one state is needed here. Write it as s3://BUCKET/KEY.");
  const name = objectNameOf(address);
  const lockName = name + lockSuffix;
  const bucket = await openBucket(address, variables);
  let settings = bucket.settings.state;

  async function currentLock() {
    const file = await bucket.get(lockName);
    return file && { holder: parseLock(file.bytes) ?? lockWithId("unknown"), version: file.version };
  }

  async function requireLock(lockId: string): Promise<void> {
    const current = await currentLock();
    if (!current) throw lockWasReleased();
    if (current.holder.ID !== lockId) throw new Locked(current.holder);
  }

  async function takeLock(lock: Lock): Promise<void> {
    const file = Buffer.from(JSON.stringify({ ...lock, Path: `${address.bucket}/${name}` }));
    const createLockFile = async () =>
      (await bucket.put(lockName, file, undefined, bucket.settings.lock)) !== undefined;
    if (!(await createLockFile())) {
      // A request that is repeated after a lost reply finds our own lock.
      const holder = (await currentLock())?.holder ?? lockWithId("released just now");
      if (holder.ID !== lock.ID) throw new Locked(holder);
      return;
    }
    // A server that ignores conditions gives the lock to everyone, and only asking twice shows it.
    if (!(await createLockFile())) return;
    throw new PermanentError(
      "The S3 server ignores conditional writes, so it cannot lock the state. Upgrade it, or use another backend.",
    );
  }

  async function unlock(lock: Lock): Promise<void> {
    const current = await currentLock();
    if (current && current.holder.ID !== lock.ID) throw new Locked(current.holder);
    if (current) await bucket.remove(lockName, current.version);
  }

  return {
    ...conditionally({
      async fetch() {
        const stored = await bucket.get(name);
        // A state that only a customer's key opens stays under that key, even if the address lacks `encrypt`.
        if (!settings.ServerSideEncryption) settings = { ...settings, ...stored?.customerKey };
        return stored;
      },
      async replace(bytes, version, lockId) {
        await requireLock(lockId);
        return bucket.put(name, bytes, version, settings);
      },
    }),

    lock: (lock) =>
      takeLock(lock).catch(async (error: unknown) => {
        // The lock file may have been written although the request failed, and the caller will not release it.
        if (!(error instanceof Locked)) await unlock(lock).catch(() => undefined);
        throw error;
      }),
    unlock,

    checkWritable: () => bucket.checkWritable(name, settings),

    async keepSettings({ isPlaintext }) {
      const stored = await bucket.settingsOf(name);
      // Grants that were chosen for ciphertext are too wide for plaintext.
      if (stored) settings = keptSettings(isPlaintext ? { ...stored, acl: {} } : stored, bucket.settings.state);
    },

    async workspaces() {
      try {
        const objects = await workspaceObjects(bucket, address);
        return objects.filter(({ key }) => key === address.key).map(({ workspace }) => workspace);
      } catch (error) {
        // As with the s3 backend, a policy that hides the other workspaces does not stop the work in this one.
        if (error instanceof AccessDenied) return [];
        throw error;
      }
    },

    async remove(lockId) {
      await requireLock(lockId);
      await bucket.remove(name);
    },

    close: bucket.close,
  };
}
