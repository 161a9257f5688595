import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pluginName } from "../../src/hosts/install/names.js";
import { type Archive, sha256 } from "./inventory.js";

const manifest = `${JSON.stringify({ version: 1, metadata: { protocol_versions: ["6.0"] } }, null, 2)}\n`;

/**
 * Each product and version gets a checksum file of its own, because a registry takes every archive in the provider's
 * file for a plugin.
 */
export function writeChecksums(folder: string, archives: Archive[], signingKey?: string): void {
  for (const prefix of new Set(archives.map(({ product, version }) => `${product}_${version}_`))) {
    const lines = archives.filter(({ file }) => file.startsWith(prefix)).map((one) => `${one.sha256}  ${one.file}\n`);
    if (prefix.startsWith(`${pluginName}_`)) {
      writeFileSync(join(folder, `${prefix}manifest.json`), manifest);
      lines.push(`${sha256(manifest)}  ${prefix}manifest.json\n`);
    }
    const path = join(folder, `${prefix}SHA256SUMS`);
    writeFileSync(path, lines.join(""));
    // An earlier run's signature would no longer match.
    rmSync(`${path}.sig`, { force: true });
    if (signingKey !== undefined) sign(path, signingKey);
  }
}

/** Registries want a binary signature, not an armoured one. */
function sign(path: string, key: string): void {
  const args = ["--batch", "--no-armor", "--local-user", key, "--output", `${path}.sig`, "--detach-sign", path];
  execFileSync("gpg", args, { stdio: "pipe" });
}
