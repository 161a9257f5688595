import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Metafile } from "esbuild";
import * as v from "valibot";
import { root } from "../paths.js";

export interface BundledPackage {
  name: string;
  version: string;
  /** The licence is the SPDX expression that the package declares, or `""` if it declares none. */
  licence: string;
  folder: string;
}

const packageManifest = v.object({
  name: v.string(),
  version: v.string(),
  license: v.fallback(v.string(), ""),
  // Old packages offer a choice of licences in this list instead.
  licenses: v.fallback(v.array(v.object({ type: v.string() })), []),
});

/** Each version of a package with code in the bundles is listed once, in an order that no locale changes. */
export function bundledPackages(bundles: Metafile[]): BundledPackage[] {
  const folders = bundles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .flatMap(([path]) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const packages = [...new Set(folders)].map((folder) => readPackage(join(root, folder)));
  const byRelease = new Map(packages.map((found) => [`${found.name} ${found.version}`, found]));
  return [...byRelease].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, found]) => found);
}

export function readPackage(folder: string): BundledPackage {
  const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const { name, version, license, licenses } = v.parse(packageManifest, manifest);
  return { name, version, licence: license || licenses.map(({ type }) => type).join(" OR "), folder };
}
