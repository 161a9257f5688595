import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { root } from "../../scripts/paths.js";

/** The code cache is not copied. The package lacks it, and another test's `install` may be rewriting it. */
export function copyBuild(destination) {
  cpSync(join(root, "dist"), destination, { recursive: true, filter: (path) => basename(path) !== ".code-cache" });
}
