import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export interface Archive {
  file: string;
  product: string;
  version: string;
  platform: string;
  sha256: string;
}

export const sha256 = (data: Uint8Array | string) => createHash("sha256").update(data).digest("hex");

/** Archives are recognised by name, so those that other machines have built count too. */
export function archivesIn(folder: string): Archive[] {
  return readdirSync(folder)
    .sort()
    .flatMap((file) => {
      const [, product, version, platform] = /^([^_]+)_([^_]+)_([a-z0-9]+_[a-z0-9]+)\.zip$/.exec(file) ?? [];
      if (!product || !version || !platform) return [];
      return { file, product, version, platform, sha256: sha256(readFileSync(join(folder, file))) };
    });
}
