import { readdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { fileError } from "./files.js";

// The terraform.tfstate inside .terraform holds the settings of a backend, and is no state.
const skippedFolders = [".terraform", ".git", "node_modules"];

/** A source that cannot be examined is left to its reader, which says what is wrong with it. */
const statOf = (path: string) => stat(path).catch(() => undefined);

/** An empty file does not count, because a host leaves one behind when it moves a state to a remote backend. */
const hasContents = async (path: string) => (await statOf(path))?.size !== 0;

async function statesBelow(folder: string, pattern: RegExp): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
    throw fileError("read", folder, error);
  });
  const states: string[] = [];
  for (const entry of entries) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) {
      if (!skippedFolders.includes(entry.name)) states.push(...(await statesBelow(path, pattern)));
    } else if (pattern.test(path) && (await hasContents(path))) {
      states.push(path);
    }
  }
  return states;
}

/** A folder stands for all the `.tfstate` files below it. A source that comes up twice is listed once. */
export async function expandFolders(sources: string[], { withBackups = false } = {}): Promise<string[]> {
  const pattern = withBackups ? /\.tfstate((\.\d+)?\.backup)?$/ : /\.tfstate$/;
  const expanded = await Promise.all(
    sources.map(async (source) => {
      if (source === "-" || !(await statOf(source))?.isDirectory()) return [source];
      const states = await statesBelow(source, pattern);
      // A host leaves this folder behind when its last workspace is gone, and a pattern such as *.tfstate* matches it.
      const mayBeEmpty = sources.length > 1 && basename(source) === "terraform.tfstate.d";
      if (states.length > 0 || mayBeEmpty) return states.sort();
      throw new UserError(
        `The folder ${quoted(source)} holds no .tfstate file. Check its name, or name each state or plan itself.`,
      );
    }),
  );
  return [...new Set(expanded.flat())];
}
