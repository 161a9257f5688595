import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileError } from "../../state/files.js";
import { fullAddresses } from "./addresses.js";
import { platform, version } from "./names.js";
import { pluginWriter, writeCodeCaches } from "./plugin-files.js";

/** The plugin goes into the mirror `dir`, or else into the mirror that hosts search by default. */
export async function installPlugin(source: string, dir?: string): Promise<{ mirror: string; folders: string[] }> {
  const fill = pluginWriter();
  const mirror = dir === undefined ? defaultMirror() : resolve(dir.replace(/^~(?=\/|$)/, homedir()));
  const folders = fullAddresses(source).map((address) => join(mirror, address, version, platform));
  for (const folder of folders) {
    await placePlugin(mirror, folder, fill).catch((error: unknown) => {
      throw fileError("write", folder, error);
    });
  }
  await writeCodeCaches(folders);
  return { mirror, folders };
}

function defaultMirror(): string {
  if (process.platform !== "win32") return join(homedir(), ".terraform.d", "plugins");
  return join(process.env.APPDATA ?? join(homedir(), "AppData", "Roaming"), "terraform.d", "plugins");
}

/** The plugin is written elsewhere and then moved, so that a host never finds half of it. */
async function placePlugin(mirror: string, folder: string, fill: (folder: string) => Promise<void>): Promise<void> {
  await mkdir(dirname(folder), { recursive: true });
  const staging = await mkdtemp(join(mirror, ".installing-"));
  try {
    const fresh = join(staging, "new");
    await mkdir(fresh);
    await fill(fresh);
    await rm(folder, { recursive: true, force: true });
    await rename(fresh, folder);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
