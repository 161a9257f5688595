import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Metafile } from "esbuild";
import * as v from "valibot";
import { root } from "../paths.js";

// Old packages list their licences as objects; those then need a licence file.
const identifier = v.fallback(v.string(), "");
const packageManifest = v.object({ name: v.string(), version: v.string(), license: identifier });

const read = (path: string) => readFileSync(path, "utf8").replaceAll("\r\n", "\n").trim();
const section = (title: string, text: string) => `${"=".repeat(80)}\n${title}\n${"=".repeat(80)}\n\n${text}\n\n`;

/** The licence and notice of every package that was bundled. */
export function bundledLicences(bundles: Metafile[]): string {
  const inputs = bundles.flatMap(({ inputs }) => Object.keys(inputs));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  return [...new Set([...folders].map((folder) => packageSection(join(root, folder))))].sort().join("");
}

function packageSection(folder: string): string {
  const { name, version, license } = v.parse(packageManifest, JSON.parse(read(join(folder, "package.json"))));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  if (files.length === 0 && !license) throw new Error(`${name} states no licence, so it cannot be shipped.`);
  const texts = files.sort().map((file) => read(join(folder, file)));
  return section(`${name} ${version}`, texts.join("\n\n") || `Licensed under ${license}. The package holds no text.`);
}

/** Node's own file also covers V8, OpenSSL and the rest of what it links. */
export function nodeLicence(): string {
  const usual = ["LICENSE", "../LICENSE", "../share/doc/node/LICENSE", "../share/doc/nodejs/LICENSE"];
  const path = process.env.NODE_LICENSE ?? usual.map((one) => join(dirname(process.execPath), one)).find(existsSync);
  if (!path)
    throw new Error("The executable contains Node, whose LICENSE was not found. Set NODE_LICENSE to its path.");
  return section(`Node.js ${process.versions.node}`, read(path));
}
