// @ts-check
// Loading TypeScript would cost each test process two seconds, so ava runs a copy that is compiled once.
// This file is plain JavaScript because ava's configuration imports it.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { transform, version } from "esbuild";

const root = join(import.meta.dirname, "..");
const compiled = join(root, "compiled");
const sourceFolders = ["src", "test", "scripts", "bench", "schemas"];

/** This file holds a hash of each source as it was when it was compiled. */
const recordFile = join(compiled, "sources.json");

/** @param {string} path */
const targetOf = (path) => join(compiled, path.replace(/\.ts$/, ".js"));

/** @param {string} path @param {string} text */
async function compile(path, text) {
  const source = join(root, path);
  if (!path.endsWith(".ts")) return text;
  const { code } = await transform(text, {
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
  return code;
}

function readSources() {
  const paths = sourceFolders
    .flatMap((folder) => readdirSync(join(root, folder), { recursive: true }).map((path) => join(folder, `${path}`)))
    .filter((path) => /(?<!\.d)\.(ts|js|cjs|json)$/.test(path));
  // The compiled code also depends on where the project lies, on the compiler and on this file.
  const settings = createHash("sha256").update(root + version + readFileSync(import.meta.filename));
  return ["package.json", ...paths].map((path) => {
    const text = readFileSync(join(root, path), "utf8");
    return { path, text, hash: settings.copy().update(text).digest("hex") };
  });
}

/** Only files that have changed since the last run are compiled. The copies of deleted files are removed. */
export async function compileTests() {
  if (!existsSync(recordFile)) rmSync(compiled, { recursive: true, force: true });
  /** @type {Record<string, string>} */
  const before = existsSync(recordFile) ? JSON.parse(readFileSync(recordFile, "utf8")) : {};
  const sources = readSources();
  const now = Object.fromEntries(sources.map(({ path, hash }) => [path, hash]));
  const changed = sources.filter(({ path, hash }) => before[path] !== hash);
  const results = await Promise.all(changed.map(async ({ path, text }) => ({ path, code: await compile(path, text) })));

  if (JSON.stringify(before) === JSON.stringify(now)) return;
  // Without the record, a run that is interrupted here makes the next one start afresh.
  rmSync(recordFile, { force: true });
  for (const path of Object.keys(before)) if (!now[path]) rmSync(targetOf(path), { force: true });
  for (const { path, code } of results) {
    mkdirSync(dirname(targetOf(path)), { recursive: true });
    writeFileSync(targetOf(path), code);
  }
  writeFileSync(recordFile, JSON.stringify(now));
}
