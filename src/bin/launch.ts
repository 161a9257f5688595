// Starts a bundle, from V8's code cache where there is one. It is built by itself, and imports nothing of ours.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Script } from "node:vm";

/**
 * Set by the build: the bundle's first file, and those that are worth caching. Each name holds a hash of its contents.
 */
declare const BUNDLE: { main: string; hot: string[] };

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

function compile(name: string, cachedData?: Buffer): Script {
  const filename = join(__dirname, name);
  return new Script(`(function(exports,require,module,__dirname){${readFileSync(filename, "utf8")}\n})`, {
    filename,
    cachedData,
  });
}

/** A cache that cannot be read is skipped, which only makes the start slower. */
function orUncached<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function run(): void {
  const cached = orUncached(isCacheTrusted) ? BUNDLE.hot : [];
  const modules = new Map<string, { exports: unknown }>();
  const load = (specifier: string): unknown => {
    if (!specifier.startsWith("./")) return require(specifier);
    const name = specifier.slice(2);
    const known = modules.get(name);
    if (known) return known.exports;
    const module = { exports: {} };
    modules.set(name, module);
    // V8 itself rejects a cache from another version of Node.
    const cachedData = cached.includes(name) ? orUncached(() => readFileSync(join(cacheFolder, name))) : undefined;
    compile(name, cachedData).runInThisContext()(module.exports, load, module, __dirname);
    return module.exports;
  };
  load(`./${BUNDLE.main}`);
}

/** Compiles without running, so the cache can hold no secret. */
function writeCache(): void {
  const { setFlagsFromString }: typeof import("node:v8") = require("node:v8");
  mkdirSync(cacheFolder, { recursive: true, mode: 0o755 });
  for (const name of BUNDLE.hot) {
    setFlagsFromString("--no-lazy");
    const script = compile(name);
    // The cache records the flags, which must be those of an ordinary start.
    setFlagsFromString("--lazy");
    const draft = join(cacheFolder, `${name}.${process.pid}`);
    writeFileSync(draft, script.createCachedData(), { mode: 0o644, flush: true });
    renameSync(draft, join(cacheFolder, name));
  }
  const isStale = (name: string) => name.endsWith(".cjs") && !BUNDLE.hot.includes(name);
  for (const name of readdirSync(cacheFolder).filter(isStale)) rmSync(join(cacheFolder, name), { force: true });
}

if (process.argv[2] === "--write-code-cache") writeCache();
else run();
