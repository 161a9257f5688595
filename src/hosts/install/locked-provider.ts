// This file finds the package of a provider that `init` has installed, and checks it against the lock file.
import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { type Manifest, manifestFile } from "../../bridge/manifest.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { readTextFile } from "../text-file.js";
import { fullAddresses } from "./addresses.js";
import { platform } from "./names.js";

export const lockFile = ".terraform.lock.hcl";

export interface Locked {
  address: string;
  version: string;
  hashes: string[];
}

export interface Installed extends Locked {
  folder: string;
  /** A package that is already bridged has a manifest, and the provider's own package inside. */
  manifest: Manifest | undefined;
}

/** Hosts write this file themselves, with nothing in it but flat blocks of literals. */
export async function readLockFile(): Promise<Locked[]> {
  if (!existsSync(lockFile))
    throw new UserError(`There is no ${lockFile} here. Run this in a folder where init has installed the provider.`);
  const text = (await readTextFile(lockFile)).replace(/\/\*.*?\*\/|#.*?$|(?<!\S)\/\/.*?$/gms, "");
  return [...text.matchAll(/\bprovider\s+"([\w.:/-]+)"\s*\{([^}]*)\}/g)].map(([, address = "", body = ""]) => ({
    address: address.toLowerCase(),
    version: /\bversion\s*=\s*"(\d[\w.+-]*)"/.exec(body)?.[1] ?? "",
    hashes: body.match(/h1:[\w+/=]+/g) ?? [],
  }));
}

/** If the configuration has already changed to the bridged provider, the result is that package. */
export async function findInstalled(source: string, locked: Locked[]): Promise<Installed> {
  const wanted = fullAddresses(source, null);
  const packages = await Promise.all(locked.map(installedAs));
  const named = packages.filter(({ address }) => wanted.includes(address));
  const candidates =
    named.length > 0 ? named : packages.filter(({ manifest }) => manifest && wanted.includes(manifest.original));
  if (candidates.length === 0) {
    const others = locked.length > 0 ? `It has ${locked.map(({ address }) => address).join(", ")}. ` : "";
    throw new UserError(
      `${lockFile} does not have ${quoted(source)}. ${others}Add it to required_providers, and run init.`,
    );
  }
  const [found, ...more] = candidates.filter(({ folder, version }) => version && existsSync(folder));
  if (!found) throw new UserError(`${quoted(source)} is locked, but not installed for ${platform}. Run init.`);
  if (more.length > 0) {
    const addresses = [found, ...more].map(({ address }) => address).join(" and ");
    throw new UserError(`${quoted(source)} could mean ${addresses}. Give one of them in full.`);
  }
  return found;
}

async function installedAs(locked: Locked): Promise<Installed> {
  const folder = resolve(
    process.env.TF_DATA_DIR || ".terraform",
    "providers",
    locked.address,
    locked.version,
    platform,
  );
  const manifest = await readFile(join(folder, manifestFile), "utf8")
    .then(JSON.parse)
    .catch(() => undefined);
  return { ...locked, folder, manifest };
}

/** The keys are the paths of the folder's files, with forward slashes. The values are their SHA-256 digests. */
export async function fileDigests(folder: string, known = new Map<string, string>()): Promise<Map<string, string>> {
  const digests = new Map<string, string>();
  for (const name of await readdir(folder, { recursive: true })) {
    const [path, key] = [join(folder, name), name.replaceAll("\\", "/")];
    if (!(await stat(path)).isFile()) continue;
    const hash = createHash("sha256");
    if (!known.has(key)) await pipeline(createReadStream(path, { highWaterMark: 2 ** 20 }), hash);
    digests.set(key, known.get(key) ?? hash.digest("hex"));
  }
  return digests;
}

/** A lock file's `h1:` is Go's directory hash, which covers names and contents but not modes or times. */
export function packageHash(digests: Map<string, string>): string {
  const lines = [...digests].sort(([a], [b]) => (a < b ? -1 : 1)).map(([name, digest]) => `${digest}  ${name}\n`);
  return `h1:${createHash("sha256").update(lines.join("")).digest("base64")}`;
}
