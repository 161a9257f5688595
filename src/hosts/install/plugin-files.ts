import { execFile } from "node:child_process";
import { chmod, copyFile, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { getAsset, isSea } from "node:sea";
import { promisify } from "node:util";
import { UserError } from "../../secrets/user-error.js";
import { accompanyingFiles } from "./names.js";

/** The build gives each of these a folder and a launcher of that name. */
type Program = "plugin" | "bridge";

/**
 * The writer puts the program in a package's folder, where hosts start it as `pluginFile`. A lock file hashes every file
 * in that folder, so none may depend on the machine.
 */
export function pluginWriter(program: Program, pluginFile: string): (folder: string) => Promise<void> {
  if (isSea()) return (folder) => writeExecutable(folder, pluginFile);
  if (process.platform !== "win32") return (folder) => writeScripts(folder, program, pluginFile);
  throw new UserError(
    "Windows cannot start the plugin as a Node script. Run this with credhub-tf.exe from the release archive.",
  );
}

/** The folder gets exactly the files of the provider's release archive, so a lock file for one accepts the other. */
async function writeExecutable(folder: string, pluginFile: string): Promise<void> {
  await copyFile(process.execPath, join(folder, pluginFile));
  await chmod(join(folder, pluginFile), 0o755);
  for (const name of Object.values(accompanyingFiles)) await writeFile(join(folder, name), getAsset(name, "utf8"));
}

const missingNode =
  "Node was not found on PATH, and credhub-tf installed this provider as a Node script. " +
  "Install Node 20.19 or newer, or use the release archive, which needs no Node.";

// The shell runs the second line, which to Node is a comment. A host shows the first line of a failed plugin's output
// but not its standard error, where `#!/usr/bin/env node` would complain.
const launcherOf = (program: Program) => `#!/bin/sh
":" //; command -v node >/dev/null && exec node "$0" "$@"; echo "${missingNode}"; exit 127
require("./${program}.cjs");
`;

async function writeScripts(folder: string, program: Program, pluginFile: string): Promise<void> {
  const built = join(import.meta.dirname, "..", program);
  // The pattern skips what a file manager leaves in the folder, such as .DS_Store or ._plugin.cjs.
  const scripts = (await readdir(built)).filter((name) => /^[^.].*\.cjs$/.test(name));
  for (const name of scripts) await copyFile(join(built, name), join(folder, name));
  await writeFile(join(folder, pluginFile), launcherOf(program));
  await chmod(join(folder, pluginFile), 0o755);
  // Without this file, a package.json further up would decide how Node reads the launcher.
  await writeFile(join(folder, "package.json"), '{ "type": "commonjs" }\n');
}

/**
 * The installed plugins get V8 code caches, and so does this command, because OpenTofu starts it as its key provider.
 * The release executable has its cache built in.
 */
export async function writeCodeCaches(program: Program, folders: string[]): Promise<void> {
  if (isSea()) return;
  const launchers = [
    ...folders.map((folder) => join(folder, `${program}.cjs`)),
    join(import.meta.dirname, "credhub-tf.cjs"),
  ];
  // A read-only installation works without a cache, only more slowly.
  await Promise.allSettled(
    launchers.map((launcher) => promisify(execFile)(process.execPath, [launcher, "--write-code-cache"])),
  );
}
