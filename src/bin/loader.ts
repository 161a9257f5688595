// Both the script and the release executable run a bundle's files through this loader, which imports nothing of ours.
import { join } from "node:path";
import { Script, type ScriptOptions } from "node:vm";

/** The build names each file of a bundle with a hash of its contents. */
export interface Bundle {
  main: string;
  /** Only these files are worth a code cache. */
  hot: string[];
}

export interface BundleFiles {
  folder: string;
  source(name: string): string;
  /** V8 itself rejects a cache from another version of Node. */
  cache(name: string): Uint8Array | undefined;
}

function compile(source: string, options: ScriptOptions): Script {
  return new Script(`(function(exports,require,module,__dirname){${source}\n})`, options);
}

export function runBundle({ main, hot }: Bundle, { folder, source, cache }: BundleFiles): void {
  const modules = new Map<string, { exports: Record<string, unknown> }>();
  const load = (specifier: string): unknown => {
    if (!specifier.startsWith("./")) return require(specifier);
    const name = specifier.slice(2);
    // The files that every start loads are joined into the main file, which exports each under its name.
    const known = modules.get(name)?.exports ?? modules.get(main)?.exports[name];
    if (known) return known;
    const module = { exports: {} };
    modules.set(name, module);
    const cachedData = hot.includes(name) ? cache(name) : undefined;
    const script = compile(source(name), { filename: join(folder, name), cachedData });
    script.runInThisContext()(module.exports, load, module, folder);
    return module.exports;
  };
  load(`./${main}`);
}

/** The source is compiled but not run, so the cache can hold no secret. It records `name`, and no local path. */
export function codeCacheOf(name: string, source: string): Buffer {
  const { setFlagsFromString }: typeof import("node:v8") = require("node:v8");
  setFlagsFromString("--no-lazy");
  const script = compile(source, { filename: name });
  // The cache records the flags, which must be those of an ordinary start.
  setFlagsFromString("--lazy");
  return script.createCachedData();
}
