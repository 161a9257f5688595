import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { accompanyingFiles, executableSuffix } from "../../src/hosts/install/names.js";
import { bundleOptions, commonJsOptions } from "../bundle-options.js";
import { root } from "../paths.js";
import { bundledPackages } from "./bundled-packages.js";
import { bundledLicences, nodeLicence } from "./licences.js";
import { billOfMaterials } from "./sbom.js";

const fuse = "NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2";

/** A copy of the running Node with the plugin and the CLI inside, and the licences and the SBOM that go with it. */
export async function buildExecutable(): Promise<{ executable: Buffer; documents: Record<string, string> }> {
  if (Reflect.get(process.config.variables, "node_shared") === true) {
    throw new Error("This Node needs its shared library, so a copy would not run elsewhere. Use an official build.");
  }
  const { outputFiles, metafile } = await build({
    ...bundleOptions,
    ...commonJsOptions,
    entryPoints: ["src/bin/executable.ts"],
  });
  const packages = bundledPackages([metafile]);
  const documents = {
    [accompanyingFiles.licence]: readFileSync(join(root, "LICENSE"), "utf8"),
    [accompanyingFiles.thirdPartyLicences]: nodeLicence() + bundledLicences(packages),
    [accompanyingFiles.sbom]: billOfMaterials(packages),
  };
  const folder = mkdtempSync(join(tmpdir(), "credhub-tf-release-"));
  try {
    writeBlob(folder, outputFiles.map(({ text }) => text).join(""), documents);
    return { executable: injectBlob(folder), documents };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function runIn(cwd: string, command: string, ...args: string[]): void {
  execFileSync(command, args, { cwd, stdio: "pipe" });
}

function writeBlob(folder: string, script: string, assets: Record<string, string>): void {
  // The blob records these paths, so they are relative.
  const settings = {
    main: "main.cjs",
    output: "sea.blob",
    assets: Object.fromEntries(Object.keys(assets).map((name) => [name, name])),
    useCodeCache: true,
    disableExperimentalSEAWarning: true,
  };
  const files = { ...assets, "main.cjs": script, "sea.json": JSON.stringify(settings) };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  // The code cache follows the order of V8's hash tables. The seed fixes that here, and does not reach the executable.
  runIn(folder, process.execPath, "--random-seed=1", "--experimental-sea-config", "sea.json");
}

function injectBlob(folder: string): Buffer {
  const path = join(folder, `credhub-tf${executableSuffix}`);
  const isMac = process.platform === "darwin";
  const postject = createRequire(import.meta.url).resolve("postject/dist/cli.js");
  const options = ["--sentinel-fuse", fuse, ...(isMac ? ["--macho-segment-name", "NODE_SEA"] : [])];
  copyFileSync(process.execPath, path);
  chmodSync(path, 0o755);
  // macOS kills a program whose signature no longer matches; an ad-hoc one is enough for it.
  if (isMac) runIn(folder, "codesign", "--remove-signature", path);
  runIn(folder, process.execPath, postject, path, "NODE_SEA_BLOB", "sea.blob", ...options);
  if (isMac) runIn(folder, "codesign", "--sign", "-", path);
  return readFileSync(path);
}
