import { randomUUID } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { link, lstat, readdir, readFile, realpath, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { EncryptionError } from "../../encryption/errors.js";
import { errorCode } from "../../http/errors.js";
import { quoted } from "../../secrets/text.js";
import { ifExists, targetOfTemporary, writeAtomically } from "../files.js";
import { maxStateBytes, tooLarge } from "../state-file.js";
import {
  type Lock,
  Locked,
  lockWasReleased,
  lockWithId,
  PermanentError,
  parseLock,
  type StateLocation,
} from "./location.js";

export function fileLocation(given: string): StateLocation {
  // Two names for one file must share one lock.
  const path = existsSync(given) ? realpathSync(given) : resolve(given);
  const [lockPath, backupPath] = [`${path}.lock`, `${path}.backup`];
  let writesPlaintext = false;

  async function attempt<T>(action: string, file: string, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof EncryptionError) throw error;
      const next = ["ENOSPC", "EDQUOT", "EFBIG"].includes(errorCode(error))
        ? "The disk is full: free some space."
        : "Check the path and its permissions.";
      throw new EncryptionError(`Cannot ${action} ${quoted(file)} (${errorCode(error)}). ${next}`);
    }
  }

  /** A state keeps its permissions, unless they were chosen for ciphertext and it is to hold plaintext. */
  async function modeToWrite(): Promise<number> {
    const found = writesPlaintext ? undefined : await attempt("read", path, () => ifExists(stat(path)));
    return found ? found.mode & 0o777 : 0o600;
  }

  async function replace(file: string, bytes: Buffer): Promise<void> {
    const mode = await modeToWrite();
    // Renaming over a link would leave its target behind, with the old contents.
    await attempt("write", file, async () => writeAtomically((await ifExists(realpath(file))) ?? file, bytes, mode));
  }

  async function holder(): Promise<Lock | undefined> {
    const bytes = await attempt("read", lockPath, () => ifExists(readFile(lockPath)));
    return bytes && (parseLock(bytes) ?? lockWithId("unknown"));
  }

  /** A killed writer leaves temporary files. Only the lock's holder writes, so none of these is in use. */
  async function removeTemporaryFiles(): Promise<void> {
    for (const name of await readdir(dirname(path))) {
      const target = targetOfTemporary(name);
      if (target === basename(path) || target === basename(backupPath))
        await rm(join(dirname(path), name), { force: true });
    }
  }

  return {
    needsNewSerial: false,

    read: () =>
      attempt("read", path, async () => {
        const found = await ifExists(stat(path));
        if (found && found.size > maxStateBytes) throw tooLarge();
        if (found) return readFile(path);
        // A missing folder is a typing error or an unmounted disk, not a new state.
        await stat(dirname(path));
        if (await ifExists(lstat(path))) {
          throw new PermanentError(
            `${quoted(path)} is a link to a file that is missing. ` +
              "Check that its disk is mounted, or remove the link to start afresh.",
          );
        }
        if (!existsSync(backupPath)) return undefined;
        throw new PermanentError(
          `${quoted(path)} is missing, but its backup is there. ` +
            "Restore the state from it, or delete the backup to start afresh.",
        );
      }),

    async write(bytes, lockId, backup) {
      const current = await holder();
      if (!current) throw lockWasReleased();
      if (current.ID !== lockId) throw new Locked(current);
      if (backup) await replace(backupPath, backup);
      await replace(path, bytes);
    },

    async keepSettings({ isPlaintext }) {
      writesPlaintext = isPlaintext;
    },

    lock: (lock) =>
      attempt("write", lockPath, async () => {
        // A link fails if the name is taken, and makes the lock appear with its holder already in it.
        const draft = `${lockPath}.${randomUUID()}`;
        try {
          await writeFile(draft, JSON.stringify(lock));
          await link(draft, lockPath);
          // A failure to tidy up harms nothing, whereas failing here would leave the lock with no run to release it.
          await removeTemporaryFiles().catch(() => {});
        } catch (error) {
          if (errorCode(error) !== "EEXIST") throw error;
          const current = (await holder()) ?? lockWithId("released just now");
          if (current.ID !== lock.ID) throw new Locked(current);
        } finally {
          await rm(draft, { force: true });
        }
      }),

    async unlock(lock) {
      const current = await holder();
      if (current && current.ID !== lock.ID) throw new Locked(current);
      if (current) await attempt("remove", lockPath, () => rm(lockPath, { force: true }));
    },

    close() {},
  };
}
