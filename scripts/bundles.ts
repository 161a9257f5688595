import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build, type Metafile, transform } from "esbuild";
import { bundleOptions, commonJsOptions } from "./bundle-options.js";
import { cliPath, root } from "./paths.js";
import { bundledPackages } from "./release/bundled-packages.js";
import { bundledLicences } from "./release/licences.js";

/** The files that an ordinary run loads, which are worth a code cache. The entry point comes first. */
function hotFiles({ outputs }: Metafile): string[] {
  const startingAt = (pattern: RegExp) =>
    Object.keys(outputs).filter((path) => pattern.test(outputs[path]?.entryPoint ?? ""));
  const files = new Set([
    ...startingAt(/^src\/bin\//),
    ...startingAt(
      /^src\/(stores\/(factory|\w+\/store)|encryption\/\w+|cli\/(program|commands(\/(exec|key-provider))?))\.ts$/,
    ),
  ]);
  for (const path of files) {
    for (const { kind, external, path: imported } of outputs[path]?.imports ?? []) {
      if (kind === "import-statement" && !external) files.add(imported);
    }
  }
  return [...files];
}

/**
 * Each dynamic import becomes a file of its own, so a start parses only the code that it runs. esbuild splits
 * ES modules only, which Node loads more slowly, so the pieces are then converted to CommonJS.
 */
async function bundle(entry: string, folder: string): Promise<Metafile> {
  const { outputFiles, metafile } = await build({
    ...bundleOptions,
    entryPoints: [`src/bin/${entry}.ts`],
    outdir: `dist/${folder}`,
    entryNames: "main-[hash]",
    outExtension: { ".js": ".cjs" },
    splitting: true,
    format: "esm",
  });
  mkdirSync(join(root, "dist", folder), { recursive: true });
  for (const { path, text } of outputFiles) {
    const { code } = await transform(text, commonJsOptions);
    writeFileSync(path, code);
  }
  const [main = "", ...hot] = hotFiles(metafile).map((path) => basename(path));
  await build({
    ...bundleOptions,
    entryPoints: ["src/bin/launch.ts"],
    outfile: `dist/${folder}/${entry}.cjs`,
    banner: { js: "#!/usr/bin/env node" },
    define: { BUNDLE: JSON.stringify({ main, hot: [main, ...hot] }) },
    write: true,
  });
  return metafile;
}

export async function buildBundles(): Promise<void> {
  rmSync(join(root, "dist", ".code-cache"), { recursive: true, force: true });
  const bundles = await Promise.all([bundle("plugin", "plugin"), bundle("credhub-tf", "cli")]);
  writeFileSync(join(root, "dist", "THIRD-PARTY-LICENSES.txt"), bundledLicences(bundledPackages(bundles)));
  chmodSync(cliPath, 0o755);
}
