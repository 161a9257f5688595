import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { accompanyingFiles, executableSuffix } from "../../src/hosts/install/names.js";
import { bundleOptions } from "../bundle-options.js";
import { programs, writeProgram } from "../bundles.js";
import { root } from "../paths.js";
import { bundledPackages } from "./bundled-packages.js";
import { bundledLicences, nodeLicence } from "./licences.js";
import { billOfMaterials } from "./sbom.js";

const fuse = "NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2";

/**
 * The executable is a copy of the running Node with all our programs inside. Its documents are the licences and
 * the SBOM.
 */
export async function buildExecutable(): Promise<{ executable: Buffer; documents: Record<string, string> }> {
  if (Reflect.get(process.config.variables, "node_shared") === true) {
    throw new Error("This Node needs its shared library, so a copy would not run elsewhere. Use an official build.");
  }
  const folder = mkdtempSync(join(tmpdir(), "credhub-tf-release-"));
  try {
    const written = await Promise.all(
      Object.entries(programs).map(([name, entry]) => writeCached(folder, name, entry)),
    );
    const packages = bundledPackages(written.map(({ metafile }) => metafile));
    const documents = {
      [accompanyingFiles.licence]: readFileSync(join(root, "LICENSE"), "utf8"),
      [accompanyingFiles.thirdPartyLicences]: nodeLicence() + bundledLicences(packages),
      [accompanyingFiles.sbom]: billOfMaterials(packages),
    };
    for (const [name, text] of Object.entries(documents)) writeFileSync(join(folder, name), text);
    await build({
      ...bundleOptions,
      entryPoints: ["src/bin/executable.ts"],
      outfile: join(folder, "main.cjs"),
      define: { BUNDLES: JSON.stringify(Object.fromEntries(written.map(({ name, bundle }) => [name, bundle]))) },
      write: true,
    });
    writeBlob(folder, [...Object.keys(documents), ...written.flatMap(({ assets }) => assets)]);
    return { executable: injectBlob(folder), documents };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function runIn(cwd: string, command: string, ...args: string[]): void {
  // V8 would reject a code cache that was made under the builder's own NODE_OPTIONS.
  execFileSync(command, args, { cwd, env: { ...process.env, NODE_OPTIONS: "" }, stdio: "pipe" });
}

/** The program is written as the script install has it, with its code caches. */
async function writeCached(folder: string, name: string, entry: string) {
  const { names, launcher, bundle, metafile } = await writeProgram(entry, join(folder, name));
  // A code cache follows the order of V8's hash tables. The seed fixes that here, and does not reach the executable.
  runIn(folder, process.execPath, "--random-seed=1", launcher, "--write-code-cache");
  const assets = [
    ...names.map((file) => `${name}/${file}`),
    ...bundle.hot.map((file) => `.code-cache/${name}/${file}`),
  ];
  return { name, bundle, metafile, assets };
}

function writeBlob(folder: string, assets: string[]): void {
  // The blob records these paths, so they are relative.
  const settings = {
    main: "main.cjs",
    output: "sea.blob",
    assets: Object.fromEntries(assets.map((path) => [path, path])),
    disableExperimentalSEAWarning: true,
  };
  writeFileSync(join(folder, "sea.json"), JSON.stringify(settings));
  runIn(folder, process.execPath, "--experimental-sea-config", "sea.json");
}

/** The host hashes the whole file at every command, and a seventh of Node for Linux is symbols for debuggers. */
function strip(folder: string, path: string): void {
  try {
    runIn(folder, "strip", path);
  } catch (cause) {
    throw new Error('Cannot run "strip" on the executable. Install binutils.', { cause });
  }
}

function injectBlob(folder: string): Buffer {
  const path = join(folder, `credhub-tf${executableSuffix}`);
  const isMac = process.platform === "darwin";
  const postject = createRequire(import.meta.url).resolve("postject/dist/cli.js");
  const options = ["--sentinel-fuse", fuse, ...(isMac ? ["--macho-segment-name", "NODE_SEA"] : [])];
  copyFileSync(process.execPath, path);
  chmodSync(path, 0o755);
  if (process.platform === "linux") strip(folder, path);
  // macOS kills a program whose signature no longer matches; an ad-hoc one is enough for it.
  if (isMac) runIn(folder, "codesign", "--remove-signature", path);
  runIn(folder, process.execPath, postject, path, "NODE_SEA_BLOB", "sea.blob", ...options);
  if (isMac) runIn(folder, "codesign", "--sign", "-", path);
  return readFileSync(path);
}
