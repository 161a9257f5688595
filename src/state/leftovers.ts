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

function adviceFor(file: string, kind: "state" | "plan"): string {
  if (kind === "plan" || file.endsWith(".backup")) return "Delete it when you no longer need it.";
  if (file.endsWith("errored.tfstate"))
    return 'It may be newer than the stored state: push it with "state push", and only then delete it.';
  return "It may be the only copy of another state: encrypt it, do not delete it.";
}

/** Finds the state, backup and plan files in these folders that are in plaintext or on an earlier key. */
export async function findLeftovers(folders: string[], extraFiles: string[], key: StateKey, current: DataKey) {
  const found: ({ file: string; advice: string } & KeyUsage)[] = [];
  for (const file of new Set([...(await Promise.all(folders.map(candidates))).flat(), ...extraFiles])) {
    // A file that cannot be read as a state or a plan is skipped, because only its name is similar.
    const leftover = await stat(file)
      .then(async (entry) => {
        const parsed = entry.isFile() ? await readStateFile(file) : undefined;
        return parsed && { file, ...usageOf(parsed, key, current), advice: adviceFor(file, parsed.kind) };
      })
      .catch(() => undefined);
    if (leftover && leftover.status !== "current") found.push(leftover);
  }
  return found;
}
