import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build, type Plugin, transform } from "esbuild";
import { cliPath, root } from "./paths.js";

function generateMessages(): void {
  const out = join(root, "src/framework/tfplugin6/generated/messages.js");
  const without = ["create", "verify", "convert", "delimited", "typeurl", "service"].map((part) => `--no-${part}`);
  const pbjs = createRequire(import.meta.url).resolve("protobufjs-cli/bin/pbjs");
  mkdirSync(dirname(out), { recursive: true });
  const args = [pbjs, "-t", "static-module", "-w", "esm", "--dts", "--force-number", ...without, "-o", out];
  execFileSync(process.execPath, [...args, join(root, "proto/tfplugin6.proto")], { stdio: "inherit" });
}

/** ssh2 tries two optional native addons, and uses Node's own crypto when loading them throws. */
const withoutAddons: Plugin = {
  name: "without-addons",
  setup({ onResolve, onLoad }) {
    const namespace = "addon";
    onResolve({ filter: /^cpu-features$|\/sshcrypto\.node$/ }, ({ path }) => ({ path, namespace }));
    onLoad({ filter: /./, namespace }, () => ({ contents: 'throw new Error("Native addons are not bundled.");' }));
  },
};

/**
 * Each dynamic import becomes a file of its own, so a start parses only the code that it runs. esbuild splits
 * ES modules only, which Node loads more slowly, so the pieces are then converted to CommonJS.
 */
async function bundle(entry: string, folder: string): Promise<void> {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [`src/bin/${entry}.ts`],
    outdir: `dist/${folder}`,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    // node-vault runs over our own transport, so its HTTP client is never called.
    alias: { axios: "./scripts/empty-module.cjs" },
    mainFields: ["module", "main"],
    target: "node20",
    legalComments: "none",
    plugins: [withoutAddons],
    write: false,
  });
  mkdirSync(join(root, "dist", folder), { recursive: true });
  for (const { path, text } of outputFiles) {
    const { code } = await transform(text, {
      format: "cjs",
      target: "node20",
      supported: { "dynamic-import": false },
      define: { "import.meta.dirname": "__dirname" },
      minifyWhitespace: true,
      minifySyntax: true,
    });
    writeFileSync(path, path === cliPath ? `#!/usr/bin/env node\n${code}` : code);
  }
}

rmSync(join(root, "dist"), { recursive: true, force: true });
generateMessages();
await Promise.all([bundle("plugin", "plugin"), bundle("credhub-tf", "cli")]);
chmodSync(cliPath, 0o755);
