import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import type { DataKey, StateKey } from "../encryption/key.js";
import { readStateFile } from "./input.js";
import { type KeyUsage, usageOf } from "./key-usage.js";

const likelyName = /\.tfstate|\.backup$|(^|[._-])(tf)?plan($|[._-])/;

async function candidates(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch((): string[] => []);
  const workspaces = names.includes("terraform.tfstate.d") ? await readdir(join(folder, "terraform.tfstate.d")) : [];
  const nested = await Promise.all(workspaces.map((name) => candidates(join(folder, "terraform.tfstate.d", name))));
  return [...names.filter((name) => likelyName.test(name)).map((name) => join(folder, name)), ...nested.flat()];
}

/** The state, backup and plan files in these folders that are in plaintext or on an earlier key. */
export async function findLeftovers(folders: string[], extraFiles: string[], key: StateKey, current: DataKey) {
  const found: ({ file: string } & KeyUsage)[] = [];
  for (const file of new Set([...(await Promise.all(folders.map(candidates))).flat(), ...extraFiles])) {
    // Whatever cannot be read as state or a plan only has a similar name.
    const usage = await stat(file)
      .then(async (entry) => (entry.isFile() ? usageOf(await readStateFile(file), key, current) : undefined))
      .catch(() => undefined);
    if (usage && usage.status !== "current") found.push({ file, ...usage });
  }
  return found;
}
