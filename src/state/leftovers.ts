// Leftovers are the copies of a state that lie in a working folder: backups, plans and local workspaces.
import { readdir, realpath, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { DataKey, StateKey } from "../encryption/key.js";
import { fileError, readLocalState, writeAtomically } from "./files.js";
import { readStateFile } from "./input.js";
import { type KeyUsage, usageOf } from "./key-status.js";
import { encryptFile, isEncrypted } from "./state-file.js";

interface Leftover extends KeyUsage {
  file: string;
  advice: string;
}

const likelyName = /\.tfstate|\.backup$|(^|[._-])(tf)?plan($|[._-])/;

export const workspacesFolder = "terraform.tfstate.d";

/** The search follows work that is already done, so a folder that cannot be listed must not make that work fail. */
const namesIn = (folder: string) => readdir(folder).catch((): string[] => []);

/** A candidate is named like a state, a backup or a plan, and lies in the folder or in one of its local workspaces. */
async function candidatesIn(folder: string): Promise<string[]> {
  const names = await namesIn(folder);
  const workspaces = await namesIn(join(folder, workspacesFolder));
  const nested = await Promise.all(workspaces.map((name) => candidatesIn(join(folder, workspacesFolder, name))));
  return [...names.filter((name) => likelyName.test(name)).map((name) => join(folder, name)), ...nested.flat()];
}

function adviceFor(file: string, kind: "state" | "plan"): string {
  if (kind === "plan" || file.endsWith(".backup")) return "Delete it when you no longer need it.";
  if (file.endsWith("errored.tfstate"))
    return 'It may be newer than the stored state: push it with "state push", and only then delete it.';
  return "It may be the only copy of another state: encrypt it, do not delete it.";
}

async function examine(file: string, key: StateKey, current: DataKey): Promise<Leftover | undefined> {
  if (!(await stat(file)).isFile()) return undefined;
  const parsed = await readStateFile(file);
  return { file, ...usageOf(parsed, key, current), advice: adviceFor(file, parsed.kind) };
}

/** A leftover is a state, backup or plan file that is not encrypted with the key's current version. */
export async function findLeftovers(folders: string[], key: StateKey, current: DataKey) {
  const candidates = (await Promise.all(folders.map(candidatesIn))).flat();
  const found: Leftover[] = [];
  for (const file of new Set(candidates)) {
    // A file that cannot be read as a state or a plan is skipped, because only its name is similar.
    const leftover = await examine(file, key, current).catch(() => undefined);
    if (leftover && leftover.status !== "current") found.push(leftover);
  }
  return found;
}

/** Returns each workspace's name, with the file in which the local backend keeps its state. The file may be missing. */
export async function localStatesIn(
  folder: string,
  { path = "terraform.tfstate", workspaces = workspacesFolder } = {},
) {
  const names = await namesIn(resolveIn(folder, workspaces));
  return new Map([
    ["default", resolveIn(folder, path)],
    ...names.map((name) => [name, join(resolveIn(folder, workspaces), name, "terraform.tfstate")] as const),
  ]);
}

const resolveIn = (folder: string, path: string) => (isAbsolute(path) ? path : join(folder, path));

async function plaintextIn(file: string): Promise<Buffer | undefined> {
  const bytes = await readLocalState(file);
  return bytes && !isEncrypted(bytes) ? bytes : undefined;
}

/** Encrypts each FILE.backup and FILE.TIME.backup that is in plaintext, unless the state in FILE still is too. */
export async function encryptBackups(stateFiles: Iterable<string>, dataKey: () => Promise<DataKey>): Promise<void> {
  for (const file of stateFiles) {
    const isBackup = (name: string) =>
      name !== basename(file) && name.replace(/(\.\d+)?\.backup$/, "") === basename(file);
    const backups = (await namesIn(dirname(file))).filter(isBackup).map((name) => join(dirname(file), name));
    if (backups.length === 0 || (await plaintextIn(file))) continue;
    for (const backup of backups) {
      const bytes = await plaintextIn(backup);
      if (!bytes) continue;
      await writeAtomically(await realpath(backup), encryptFile(bytes, await dataKey())).catch((error: unknown) => {
        throw fileError("write", backup, error);
      });
    }
  }
}
