import type { BuildOptions, Plugin, TransformOptions } from "esbuild";
import { root } from "./paths.js";

/** ssh2 tries two optional native addons, and uses Node's own crypto when loading them throws. */
const withoutAddons: Plugin = {
  name: "without-addons",
  setup({ onResolve, onLoad }) {
    const namespace = "addon";
    onResolve({ filter: /^cpu-features$|\/sshcrypto\.node$/ }, ({ path }) => ({ path, namespace }));
    onLoad({ filter: /./, namespace }, () => ({ contents: 'throw new Error("Native addons are not bundled.");' }));
  },
};

/** What the scripts in dist/ and the release executable have in common. */
export const bundleOptions = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  // node-vault runs over our own transport, so its HTTP client is never called.
  alias: { axios: "./scripts/empty-module.cjs" },
  mainFields: ["module", "main"],
  target: "node20",
  legalComments: "none",
  plugins: [withoutAddons],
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
