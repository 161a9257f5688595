import { basename } from "node:path";
import { build, type Plugin } from "esbuild";

/**
 * The files that every start loads become one ES module, because loading a file costs more than its code does. `files`
 * holds their texts by name, with the entry point first. The result exports each file under its old name, which is
 * where src/bin/loader.ts looks when a later file asks for it.
 */
export async function joinStart(files: Map<string, string>): Promise<string> {
  const [main, ...shared] = files.keys();
  const contents = [`import "./${main}";`, ...shared.map((name) => `export * as "${name}" from "./${name}";`)];
  const fromMemory: Plugin = {
    name: "from-memory",
    setup({ onResolve, onLoad }) {
      // The names end in .cjs, by which esbuild would take the files for CommonJS.
      onResolve({ filter: /./ }, ({ path, kind }) =>
        kind === "import-statement" && files.has(basename(path))
          ? { path: basename(path, ".cjs"), namespace: "start" }
          : { external: true },
      );
      onLoad({ filter: /./ }, ({ path }) => ({ contents: files.get(`${path}.cjs`) ?? "" }));
    },
  };
  const { outputFiles } = await build({
    stdin: { contents: contents.join("\n") },
    bundle: true,
    platform: "node",
    format: "esm",
    plugins: [fromMemory],
    write: false,
  });
  return outputFiles.map(({ text }) => text).join("");
}
