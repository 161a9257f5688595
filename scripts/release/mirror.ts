import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { packageHash } from "../../src/hosts/install/locked-provider.js";
import { type Archive, sha256 } from "./inventory.js";

function contentHash(path: string): string {
  const files = Object.entries(unzipSync(readFileSync(path)));
  return packageHash(new Map(files.map(([name, data]) => [name, sha256(data)])));
}

/** `mirror/` gets the static files of a provider network mirror, which offers the archives at each address. */
export function writeMirror(folder: string, archives: Archive[], addresses: string[]): void {
  const versions = [...new Set(archives.map(({ version }) => version))];
  const documents: Record<string, unknown> = {
    "index.json": { versions: Object.fromEntries(versions.map((version) => [version, {}])) },
  };
  for (const version of versions) {
    const entries = archives
      .filter((archive) => archive.version === version)
      .map(({ platform, file, sha256 }) => [
        platform,
        { url: file, hashes: [contentHash(join(folder, file)), `zh:${sha256}`] },
      ]);
    documents[`${version}.json`] = { archives: Object.fromEntries(entries) };
  }

  rmSync(join(folder, "mirror"), { recursive: true, force: true });
  for (const address of addresses) {
    const target = join(folder, "mirror", address);
    mkdirSync(target, { recursive: true });
    for (const { file } of archives) copyFileSync(join(folder, file), join(target, file));
    for (const [name, document] of Object.entries(documents))
      writeFileSync(join(target, name), `${JSON.stringify(document, null, 2)}\n`);
  }
}
