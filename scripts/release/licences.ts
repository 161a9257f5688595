import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { BundledPackage } from "./bundled-packages.js";

const read = (path: string) => readFileSync(path, "utf8").replaceAll("\r\n", "\n").trim();
const section = (title: string, text: string) => `${"=".repeat(80)}\n${title}\n${"=".repeat(80)}\n\n${text}\n\n`;

export function bundledLicences(packages: BundledPackage[]): string {
  return packages.map(packageSection).join("");
}

function packageSection({ name, version, licence, folder }: BundledPackage): string {
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  if (files.length === 0 && !licence) throw new Error(`${name} states no licence, so it cannot be shipped.`);
  const texts = files.sort().map((file) => read(join(folder, file)));
  return section(`${name} ${version}`, texts.join("\n\n") || `Licensed under ${licence}. The package holds no text.`);
}

/** Node's own file also covers V8, OpenSSL and the rest of what it links. */
export function nodeLicence(): string {
  const usual = ["LICENSE", "../LICENSE", "../share/doc/node/LICENSE", "../share/doc/nodejs/LICENSE"];
  const path = process.env.NODE_LICENSE ?? usual.map((one) => join(dirname(process.execPath), one)).find(existsSync);
  if (!path)
    throw new Error("The executable contains Node, whose LICENSE was not found. Set NODE_LICENSE to its path.");
  return section(`Node.js ${process.versions.node}`, read(path));
}
