import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Zippable, zipSync } from "fflate";
import { executableSuffix, platform, pluginFile, pluginName, version } from "../../src/hosts/install/names.js";
import { buildExecutable } from "./executable.js";

export const cliName = "credhub-tf";

// Zip stores local time, so only a local date gives the same bytes in every time zone.
const mtime = new Date(2000, 0, 1, 12);
const unix = 3;
const regularFile = (mode: number) => ({ os: unix, attrs: (0o100000 | mode) * 0x10000 });

/** The provider's archive and the CLI's differ only in the name of the executable. */
export async function writeArchives(folder: string, { compress }: { compress: boolean }): Promise<void> {
  const { executable, documents } = await buildExecutable();
  mkdirSync(folder, { recursive: true });
  for (const [name, file] of Object.entries({ [pluginName]: pluginFile, [cliName]: cliName + executableSuffix })) {
    const entries: Zippable = { [file]: [executable, regularFile(0o755)] };
    for (const [path, text] of Object.entries(documents)) entries[path] = [Buffer.from(text), regularFile(0o644)];
    const archive = zipSync(entries, { mtime, level: compress ? 6 : 0 });
    writeFileSync(join(folder, `${name}_${version}_${platform}.zip`), archive);
  }
}
