import type { Plugin } from "esbuild";

/**
 * The libraries make these imports for features that we never use, so the bundles hold an empty module in their place.
 * That relies on a library's internals, so an entry must save more than `make bench` varies from run to run.
 * docs/performance.md has the figures.
 */
export const unusedImports: Record<string, string[]> = {
  // We call only request(), over our own transport and with our own checks.
  "node-vault/src/index.js": ["axios", "tv4", "mustache", "./commands.js"],
  // These are the whole client and a .proto parser, for two services that a plugin never starts.
  "@grpc/grpc-js/build/src/channelz.js": ["./make-client", "@grpc/proto-loader"],
  "@grpc/grpc-js/build/src/orca.js": [
    "./make-client",
    "./channel-credentials",
    "./backoff-timeout",
    "@grpc/proto-loader",
  ],
};

/** The plugin uses every listed library, so each entry must match in a bundle that holds this file. */
const pluginEntry = "src/bin/plugin.ts";
const namespace = "unused";

const entries = Object.entries(unusedImports).flatMap(([file, specifiers]) =>
  specifiers.map((specifier) => ({ file, specifier })),
);

/** The build fails if an upgrade has renamed or removed one of the listed imports. */
export const withoutUnusedImports: Plugin = {
  name: "without-unused-imports",
  setup({ onResolve, onLoad, onEnd }) {
    const unmatched = new Set(entries);
    const filter = new RegExp(`^(${entries.map(({ specifier }) => specifier).join("|")})$`);
    onResolve({ filter }, ({ path, importer }) => {
      const importingFile = importer.replaceAll("\\", "/");
      const entry = entries.find(
        ({ file, specifier }) => specifier === path && importingFile.endsWith(`/node_modules/${file}`),
      );
      if (!entry) return undefined;
      unmatched.delete(entry);
      return { path, namespace };
    });
    onLoad({ filter: /./, namespace }, () => ({ contents: "module.exports = {};" }));
    onEnd(({ metafile }) => {
      if (!metafile?.inputs[pluginEntry]) return undefined;
      const errors = [...unmatched].map(({ file, specifier }) => ({
        text: `${file} no longer imports ${specifier}, or is no longer bundled. Correct scripts/trim-libraries.ts.`,
      }));
      return { errors };
    });
  },
};
