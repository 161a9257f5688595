import { existsSync, mkdtempSync, renameSync } from "node:fs";
import { join } from "node:path";

export const runFolder = process.env.TEST_RUN_FOLDER;

const requested = new Map();

/** All test files of this run share the folder, so none may change it. The first file that asks for it fills it. */
export function oncePerRun(name, fill) {
  if (!requested.has(name)) requested.set(name, filled(join(runFolder, name), fill));
  return requested.get(name);
}

async function filled(folder, fill) {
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
