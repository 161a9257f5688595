// Each step of the build loads its tools only if it has to run, because loading them takes longer than checking.
import { root } from "./paths.js";
import { remake } from "./remake.js";

await remake(root, {
  name: "messages",
  inputs: ["package-lock.json", "scripts/messages.ts", "proto"],
  outputs: ["src/framework/tfplugin6/generated"],
  run: async () => (await import("./messages.js")).generateMessages(),
});

await remake(root, {
  name: "bindings",
  inputs: ["package-lock.json", "scripts/cdktf", "schemas/provider.json", "src/cdktf"],
  outputs: ["src/cdktf/generated", "dist/cdktf"],
  run: async () => (await import("./cdktf/build.js")).buildBindings(),
});

await remake(root, {
  name: "bundles",
  inputs: ["package-lock.json", "package.json", "tsconfig.json", "scripts", "schemas", "src"],
  outputs: ["dist/plugin", "dist/bridge", "dist/cli", "dist/THIRD-PARTY-LICENSES.txt"],
  run: async () => (await import("./bundles.js")).buildBundles(),
});
