// A host starts its providers in the root module's folder, so a provider can read the configuration from there.
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import * as v from "valibot";

export interface SourceFile {
  /** The path is relative to the root module, as in the host's own messages. */
  path: string;
  text: string;
}

export interface ModuleSource {
  folder: string;
  files: SourceFile[];
}

const manifestSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ Modules: v.array(v.object({ Key: v.string(), Dir: v.string() })) }),
);

/** What cannot be opened counts as empty: the host stops at it with a message of its own. */
function orEmpty<T>(read: () => T, empty: T): T {
  try {
    return read();
  } catch {
    return empty;
  }
}

export const readSource = (root: string, path: string): SourceFile => ({
  path,
  text: orEmpty(() => readFileSync(resolve(root, path), "utf8"), "").replace(/^\uFEFF/, ""),
});

function readModule(root: string, folder: string): ModuleSource {
  const names = orEmpty(() => readdirSync(resolve(root, folder)), []);
  const files = names.filter((name) => /^[^.].*\.(tf|tofu)(\.json)?$/.test(name)).sort();
  return { folder, files: files.map((name) => readSource(root, join(folder, name))) };
}

/**
 * Reads the root module and those that `init` has installed. The root's key is empty, and another's is the names of
 * its calls joined by dots. `init` also remembers modules that are no longer called.
 */
export function readModules(root: string): Map<string, ModuleSource> {
  const top = readModule(root, ".");
  const modules = new Map([["", top]]);
  if (top.files.length === 0) return modules;
  const manifest = readSource(root, join(process.env.TF_DATA_DIR || ".terraform", "modules", "modules.json"));
  const parsed = v.safeParse(manifestSchema, manifest.text);
  const byFolder = new Map([[".", top]]);
  for (const { Key, Dir } of parsed.success ? parsed.output.Modules : []) {
    const module = byFolder.get(Dir) ?? readModule(root, Dir);
    byFolder.set(Dir, module);
    modules.set(Key, module);
  }
  return modules;
}
