import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build, type Metafile, transform } from "esbuild";
import { bundleOptions, commonJsOptions } from "./bundle-options.js";
import { joinStart } from "./join-start.js";
import { cliPath, root } from "./paths.js";
import { bundledPackages } from "./release/bundled-packages.js";
import { bundledLicences } from "./release/licences.js";

/** Each key names a program's folder, and its value names the entry point in src/bin. */
export const programs = { plugin: "plugin", bridge: "bridge", cli: "credhub-tf" };

const programEntry = /^src\/bin\//;
/** An ordinary run makes these dynamic imports, so they are worth a code cache. */
const ordinaryImport =
  /^src\/(stores\/(factory|\w+\/store)|encryption\/\w+|cli\/(program|commands(\/(exec|key-provider))?))\.ts$/;

/** The files that start at a matching source file come first, and then those that load with them. */
function filesLoadedBy(entry: RegExp, { outputs }: Metafile): string[] {
  const files = new Set(Object.keys(outputs).filter((path) => entry.test(outputs[path]?.entryPoint ?? "")));
  for (const path of files) {
    for (const { kind, external, path: imported } of outputs[path]?.imports ?? []) {
      if (kind === "import-statement" && !external) files.add(imported);
    }
  }
  return [...files].map((path) => basename(path));
}

/**
 * Each dynamic import becomes a file of its own, so a start parses only the code that it runs. esbuild splits
 * ES modules only, which Node loads more slowly, so the pieces are then converted to CommonJS.
 */
async function splitProgram(entry: string) {
  const { outputFiles, metafile } = await build({
    ...bundleOptions,
    entryPoints: [`src/bin/${entry}.ts`],
    outdir: "dist",
    entryNames: "main-[hash]",
    outExtension: { ".js": ".cjs" },
    splitting: true,
    format: "esm",
  });
  const files = new Map(outputFiles.map(({ path, text }) => [basename(path), text]));
  const start = filesLoadedBy(programEntry, metafile);
  const [main = "", ...shared] = start;
  files.set(main, await joinStart(new Map(start.map((name) => [name, files.get(name) ?? ""]))));
  for (const name of shared) files.delete(name);
  for (const [name, text] of files) files.set(name, (await transform(text, commonJsOptions)).code);
  const hot = [main, ...filesLoadedBy(ordinaryImport, metafile).filter((name) => !start.includes(name))];
  return { files, bundle: { main, hot }, metafile };
}

export async function writeProgram(entry: string, folder: string) {
  const { files, bundle, metafile } = await splitProgram(entry);
  mkdirSync(folder, { recursive: true });
  for (const [name, code] of files) writeFileSync(join(folder, name), code);
  const launcher = join(folder, `${entry}.cjs`);
  await build({
    ...bundleOptions,
    entryPoints: ["src/bin/launch.ts"],
    outfile: launcher,
    banner: { js: "#!/usr/bin/env node" },
    define: { BUNDLE: JSON.stringify(bundle) },
    write: true,
  });
  return { names: [...files.keys()], launcher, bundle, metafile };
}

export async function buildBundles(): Promise<void> {
  const dist = join(root, "dist");
  rmSync(join(dist, ".code-cache"), { recursive: true, force: true });
  const written = await Promise.all(
    Object.entries(programs).map(([folder, entry]) => writeProgram(entry, join(dist, folder))),
  );
  const packages = bundledPackages(written.map(({ metafile }) => metafile));
  writeFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), bundledLicences(packages));
  chmodSync(cliPath, 0o755);
}
