import type { BuildOptions, TransformOptions } from "esbuild";
import { root } from "./paths.js";
import { withoutUnusedParts } from "./trim-libraries.js";

/** What the scripts in dist/ and the release executable have in common. */
export const bundleOptions = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  mainFields: ["module", "main"],
  target: "node20",
  legalComments: "none",
  plugins: [withoutUnusedParts],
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
