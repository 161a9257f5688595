// @ts-check
// Loading TypeScript costs each of a hundred test processes two seconds, so ava runs a copy that is compiled once.
// This file is plain JavaScript because ava's configuration imports it.
import { copyFile, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { transform } from "esbuild";

export const compiledFolder = "compiled";

const root = join(import.meta.dirname, "..");
const sourceFolders = ["src", "test", "scripts", "bench", "schemas"];

/** @param {string} path */
async function compile(path) {
  const [source, target] = [join(root, path), join(root, compiledFolder, path)];
  await mkdir(dirname(target), { recursive: true });
  if (!path.endsWith(".ts")) return copyFile(source, target);
  const { code } = await transform(await readFile(source, "utf8"), {
    loader: "ts",
    target: "node20.19",
    sourcefile: pathToFileURL(source).href,
    sourcemap: "inline",
    sourcesContent: false,
    // Fixtures and programs are still found beside the source.
    define: {
      "import.meta.dirname": JSON.stringify(dirname(source)),
      "import.meta.url": JSON.stringify(pathToFileURL(source).href),
    },
  });
  await writeFile(target.replace(/\.ts$/, ".js"), code);
}

export async function compileTests() {
  await rm(join(root, compiledFolder), { recursive: true, force: true });
  const listings = sourceFolders.map(async (folder) =>
    (await readdir(join(root, folder), { recursive: true })).map((path) => join(folder, path)),
  );
  const modules = (await Promise.all(listings)).flat().filter((path) => /(?<!\.d)\.(ts|js|cjs|json)$/.test(path));
  await Promise.all(["package.json", ...modules].map(compile));
}
