import { randomUUID } from "node:crypto";
import { open, realpath, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { errorCode } from "../http/errors.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";

export function fileError(action: "read" | "write", path: string, error: unknown): UserError {
  return new UserError(`Cannot ${action} ${quoted(path)} (${errorCode(error)}). Check the path and its permissions.`);
}

/** `writeAtomically` names its temporary file TARGET.UUID.tmp. A name of any other form has no target. */
export const targetOfTemporary = (name: string) => /^(.*)\.[0-9a-f-]{36}\.tmp$/s.exec(name)?.[1];

/** After a crash or a full disk, the file holds its old contents or its new ones, whole. */
export async function writeAtomically(path: string, bytes: Buffer): Promise<void> {
  // Renaming over a link would leave its target behind, with the old contents.
  const target = await realpath(path).catch(() => path);
  const temporary = `${target}.${randomUUID()}.tmp`;
  try {
    const file = await open(temporary, "wx", 0o600);
    await file
      .writeFile(bytes)
      .then(() => file.sync())
      .finally(() => file.close());
    await rename(temporary, target);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
  // Windows cannot open a folder.
  if (process.platform === "win32") return;
  const folder = await open(dirname(target));
  await folder.sync().finally(() => folder.close());
}
