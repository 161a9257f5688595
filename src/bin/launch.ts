// The launcher starts a bundle, from V8's code cache where there is one. It is built separately from the bundle.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type Bundle, codeCacheOf, runBundle } from "./loader.js";

/** The build defines this constant, in scripts/bundles.ts. */
declare const BUNDLE: Bundle;

// The cache lies beside the program's folder, not in it: a lock file hashes that folder, and a cache differs between
// machines.
const cacheFolder = join(__dirname, "..", ".code-cache", basename(__dirname));

/** A cache is code, so it counts only if nobody but the program's owner could have written it. */
function isCacheTrusted(): boolean {
  const owner = statSync(__filename).uid;
  return [join(cacheFolder, ".."), cacheFolder].every((folder) => {
    const found = statSync(folder, { throwIfNoEntry: false });
    return found?.uid === owner && (found.mode & 0o022) === 0;
  });
}

const source = (name: string) => readFileSync(join(__dirname, name), "utf8");

/** A cache that cannot be read is skipped, which only makes the start slower. */
function orUncached<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function run(): void {
  const isTrusted = orUncached(isCacheTrusted);
  const cache = (name: string) => (isTrusted ? orUncached(() => readFileSync(join(cacheFolder, name))) : undefined);
  runBundle(BUNDLE, { folder: __dirname, source, cache });
}

function writeCache(): void {
  mkdirSync(cacheFolder, { recursive: true, mode: 0o755 });
  for (const name of BUNDLE.hot) {
    const draft = join(cacheFolder, `${name}.${process.pid}`);
    writeFileSync(draft, codeCacheOf(name, source(name)), { mode: 0o644, flush: true });
    renameSync(draft, join(cacheFolder, name));
  }
  const isStale = (name: string) => name.endsWith(".cjs") && !BUNDLE.hot.includes(name);
  for (const name of readdirSync(cacheFolder).filter(isStale)) rmSync(join(cacheFolder, name), { force: true });
}

if (process.argv[2] === "--write-code-cache") writeCache();
else run();
