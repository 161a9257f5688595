import { randomUUID } from "node:crypto";
import { open, readFile, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { errorCode } from "../http/errors.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";

export function fileError(action: "read" | "write", path: string, error: unknown): UserError {
  return new UserError(`Cannot ${action} ${quoted(path)} (${errorCode(error)}). Check the path and its permissions.`);
}

export const ifExists = <T>(work: Promise<T>) =>
  work.catch((error: unknown) => (errorCode(error) === "ENOENT" ? undefined : Promise.reject(error)));

/** Only a missing or empty file counts as no state. A file that cannot be read is an error, since it may hold one. */
export async function readLocalState(path: string): Promise<Buffer | undefined> {
  const bytes = await ifExists(readFile(path)).catch((error: unknown) => {
    throw fileError("read", path, error);
  });
  return bytes?.length ? bytes : undefined;
}

/** `writeAtomically` names its temporary file TARGET.UUID.tmp. A name of any other form has no target. */
export const targetOfTemporary = (name: string) => /^(.*)\.[0-9a-f-]{36}\.tmp$/s.exec(name)?.[1];

/**
 * After a crash or a full disk, the file holds its old contents or its new ones, whole. A link at `path` is replaced,
 * and not followed. Without a `mode`, the file gets the usual one of a new file.
 */
export async function writeAtomically(path: string, bytes: Buffer, mode?: number): Promise<void> {
  const temporary = `${path}.${randomUUID()}.tmp`;
  try {
    const file = await open(temporary, "wx", mode);
    try {
      // The umask has narrowed the mode. A file system without modes refuses to widen it, which does no harm.
      if (mode !== undefined) await file.chmod(mode).catch(() => {});
      await file.writeFile(bytes);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
  // Windows cannot open a folder.
  if (process.platform === "win32") return;
  const folder = await open(dirname(path));
  await folder.sync().finally(() => folder.close());
}
