import { createRequire } from "node:module";
import type { BuildOptions, TransformOptions } from "esbuild";
import { root } from "./paths.js";
import { withoutUnusedImports } from "./trim-libraries.js";

const forRequire = (name: string) => [name, createRequire(import.meta.url).resolve(name)];

// The HCL parser's ES module declares a `require` of its own, which breaks it once it is converted to CommonJS.
const commonJsParser = Object.fromEntries(["web-tree-sitter", "web-tree-sitter/web-tree-sitter.wasm"].map(forRequire));

/** The scripts in dist/ and the release executable are both built with these options. */
export const bundleOptions = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  mainFields: ["module", "main"],
  target: "node20",
  loader: { ".wasm": "binary" },
  legalComments: "none",
  // ssh2 tries two optional native addons, and uses Node's own crypto if loading them throws. pg has an addon too.
  // These packages are replaced and not left external, or Node would search every folder above the installed plugin.
  alias: {
    "cpu-features": "./scripts/no-native-addon.cjs",
    "pg-native": "./scripts/no-native-addon.cjs",
    ...commonJsParser,
  },
  external: ["*.node"],
  plugins: [withoutUnusedImports],
  metafile: true,
  write: false,
} satisfies BuildOptions;

export const commonJsOptions = {
  format: "cjs",
  target: "node20",
  supported: { "dynamic-import": false },
  define: { "import.meta.dirname": "__dirname" },
  minifyWhitespace: true,
  minifySyntax: true,
} satisfies TransformOptions;
