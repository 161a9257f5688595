// The release executable is all three programs, so that `install` and `bridge` can copy it. Their files and code caches
// are its assets.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { getAsset } from "node:sea";
import { manifestFile } from "../bridge/manifest.js";
import { type Bundle, runBundle } from "./loader.js";

/** The build defines this constant, in scripts/release/executable.ts. */
declare const BUNDLES: { plugin: Bundle; bridge: Bundle; cli: Bundle };

// Where a script's path would be, Node repeats the command as typed, which means nothing in another folder.
process.argv[1] = process.execPath;

/** The host's cookie cannot pick the program, because a CLI that another provider starts inherits it. */
function programAt(path: string): keyof typeof BUNDLES {
  if (!basename(path).startsWith("terraform-provider-")) return "cli";
  return existsSync(join(dirname(path), manifestFile)) ? "bridge" : "plugin";
}

const folder = programAt(process.execPath);

runBundle(BUNDLES[folder], {
  // No file can lie below the executable, so a library that looks beside its own code finds nothing.
  folder: join(process.execPath, folder),
  source: (name) => getAsset(`${folder}/${name}`, "utf8"),
  cache: (name) => new Uint8Array(getAsset(`.code-cache/${folder}/${name}`)),
});
