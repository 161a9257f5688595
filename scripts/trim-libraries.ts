import type { Plugin } from "esbuild";

const nothing = "module.exports = {};";

/**
 * What libraries load for features that we never use. Together it is a third of the code that a start would load.
 * This relies on their internals, which is why their versions are pinned.
 */
const unused = [
  // The whole client and a .proto parser, for two services that a plugin never starts: channelz and load reports.
  {
    by: /grpc-js.*(channelz|orca)\.js$/,
    imports: ["./make-client", "./channel-credentials", "./backoff-timeout", "@grpc/proto-loader"],
    instead: nothing,
  },
  // With channelz off, these maps are made but never filled.
  { by: /grpc-js.*channelz\.js$/, imports: ["@js-sdsl/ordered-map"], instead: "exports.OrderedMap = class {};" },
  // No integer in the plugin protocol comes near 2^53.
  { by: /protobufjs.*minimal\.js$/, imports: ["long"], instead: nothing },
  // Only request() is called, over our own transport and with our own checks.
  { by: /node-vault.*index\.js$/, imports: ["axios", "tv4", "mustache", "./commands.js"], instead: nothing },
  { by: /node-vault.*index\.js$/, imports: ["debug"], instead: "module.exports = () => {};" },
  // No command of ours is a separate executable.
  { by: /commander.*command\.js$/, imports: ["node:child_process"], instead: nothing },
  // ssh2 tries two optional native addons, and uses Node's own crypto when loading them throws.
  {
    by: /ssh2/,
    imports: ["cpu-features", "./crypto/build/Release/sshcrypto.node"],
    instead: 'throw new Error("Native addons are not bundled.");',
  },
];

export const withoutUnusedParts: Plugin = {
  name: "without-unused-parts",
  setup({ onResolve, onLoad }) {
    const namespace = "unused";
    const filter = new RegExp(`^(${unused.flatMap(({ imports }) => imports).join("|")})$`);
    onResolve({ filter }, ({ path, importer }) => {
      const found = unused.find(({ by, imports }) => by.test(importer) && imports.includes(path));
      return found && { path, namespace, pluginData: found.instead };
    });
    onLoad({ filter: /./, namespace }, ({ pluginData }) => ({ contents: pluginData }));
  },
};
