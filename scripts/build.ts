import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build, type Metafile, transform } from "esbuild";
import { bundleOptions, commonJsOptions } from "./bundle-options.js";
import { cliPath, root } from "./paths.js";
import { bundledLicences } from "./release/licences.js";

function generateMessages(): void {
  const out = join(root, "src/framework/tfplugin6/generated/messages.js");
  const without = ["create", "verify", "convert", "delimited", "typeurl", "service"].map((part) => `--no-${part}`);
  const pbjs = createRequire(import.meta.url).resolve("protobufjs-cli/bin/pbjs");
  mkdirSync(dirname(out), { recursive: true });
  const args = [pbjs, "-t", "static-module", "-w", "esm", "--dts", "--force-number", ...without, "-o", out];
  execFileSync(process.execPath, [...args, join(root, "proto/tfplugin6.proto")], { stdio: "inherit" });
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
    outExtension: { ".js": ".cjs" },
    splitting: true,
    format: "esm",
  });
  mkdirSync(join(root, "dist", folder), { recursive: true });
  for (const { path, text } of outputFiles) {
    const { code } = await transform(text, commonJsOptions);
    writeFileSync(path, path === cliPath ? `#!/usr/bin/env node\n${code}` : code);
  }
  return metafile;
}

rmSync(join(root, "dist"), { recursive: true, force: true });
generateMessages();
const bundles = await Promise.all([bundle("plugin", "plugin"), bundle("credhub-tf", "cli")]);
writeFileSync(join(root, "dist", "THIRD-PARTY-LICENSES.txt"), bundledLicences(bundles));
chmodSync(cliPath, 0o755);
