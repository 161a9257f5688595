// The release executable is both programs, so that `install` can copy it. Their files and code caches are its assets.
import { basename, join } from "node:path";
import { getAsset } from "node:sea";
import { pluginName } from "../hosts/install/names.js";
import { type Bundle, runBundle } from "./loader.js";

/** The build defines this constant, in scripts/release/executable.ts. */
declare const BUNDLES: { plugin: Bundle; cli: Bundle };

// Where a script's path would be, Node repeats the command as typed, which means nothing in another folder.
process.argv[1] = process.execPath;

// The file's name picks the program. The host's cookie cannot, because a CLI that another provider starts inherits it.
const folder = basename(process.execPath).startsWith(pluginName) ? "plugin" : "cli";

runBundle(BUNDLES[folder], {
  // No file can lie below the executable, so a library that looks beside its own code finds nothing.
  folder: join(process.execPath, folder),
  source: (name) => getAsset(`${folder}/${name}`, "utf8"),
  cache: (name) => new Uint8Array(getAsset(`.code-cache/${folder}/${name}`)),
});
