import { cp, mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { UserError } from "../../secrets/user-error.js";
import { fileError } from "../../state/files.js";
import { fullAddresses } from "./addresses.js";
import { platform, pluginFile, version } from "./names.js";
import { pluginWriter, writeCodeCaches } from "./plugin-files.js";

export async function installPlugin(source: string, dir?: string): Promise<{ mirror: string; folders: string[] }> {
  const fill = pluginWriter("plugin", pluginFile);
  const mirror = mirrorFolder(dir);
  const folders = fullAddresses(source).map((address) => join(mirror, address, version, platform));
  await placePackage(mirror, folders, fill);
  await writeCodeCaches("plugin", folders);
  return { mirror, folders };
}

/** Without `dir`, the result is the mirror that hosts search by default. */
export function mirrorFolder(dir?: string): string {
  if (dir !== undefined) return resolve(dir.replace(/^~(?=\/|$)/, homedir()));
  if (process.platform !== "win32") return join(homedir(), ".terraform.d", "plugins");
  return join(process.env.APPDATA ?? join(homedir(), "AppData", "Roaming"), "terraform.d", "plugins");
}

/** The package is written elsewhere and then moved to each of `folders`, so that a host never finds half of it. */
export async function placePackage<T>(
  mirror: string,
  folders: string[],
  fill: (folder: string) => Promise<T>,
): Promise<T> {
  let staging: string | undefined;
  try {
    await mkdir(mirror, { recursive: true });
    staging = await mkdtemp(join(mirror, ".installing-"));
    const first = join(staging, "0");
    await mkdir(first);
    const result = await fill(first);
    for (const [index, folder] of [...folders.entries()].reverse()) {
      const fresh = join(staging, String(index));
      if (fresh !== first) await cp(first, fresh, { recursive: true });
      await mkdir(dirname(folder), { recursive: true });
      await rm(folder, { recursive: true, force: true });
      await rename(fresh, folder);
    }
    return result;
  } catch (error) {
    throw error instanceof UserError ? error : fileError("write", folders[0] ?? mirror, error);
  } finally {
    if (staging) await rm(staging, { recursive: true, force: true });
  }
}
