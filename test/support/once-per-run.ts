import { existsSync, mkdtempSync, renameSync } from "node:fs";
import { join } from "node:path";

/** A folder that all test files of this run share, and must not change. The first file that asks for it fills it. */
export async function oncePerRun(name, fill) {
  const folder = join(process.env.TEST_RUN_FOLDER, name);
  if (existsSync(folder)) return folder;
  const draft = mkdtempSync(`${folder}-`);
  await fill(draft);
  try {
    renameSync(draft, folder);
  } catch (error) {
    // Another file may have filled it in the meantime.
    if (!existsSync(folder)) throw error;
  }
  return folder;
}
