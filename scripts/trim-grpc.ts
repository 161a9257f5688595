import type { Plugin } from "esbuild";

/**
 * grpc-js's server requires its whole client and a .proto parser, for two services that a plugin never starts:
 * channelz and load reports. Leaving them out saves a third of the code that each start would load.
 */
export const withoutGrpcClient: Plugin = {
  name: "without-grpc-client",
  setup({ onResolve, onLoad }) {
    const namespace = "grpc-client";
    onResolve({ filter: /^(\.\/(make-client|channel-credentials)|@grpc\/proto-loader)$/ }, ({ path, importer }) =>
      /grpc-js.*(channelz|orca)\.js$/.test(importer) ? { path, namespace } : undefined,
    );
    onLoad({ filter: /./, namespace }, () => ({ contents: "module.exports = {};" }));
  },
};
