import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { root } from "../../scripts/paths.js";

/** Copies dist/ as the package holds it. The code cache stays behind: any other test's `install` may be rewriting it. */
export function copyBuild(destination) {
  cpSync(join(root, "dist"), destination, { recursive: true, filter: (path) => basename(path) !== ".code-cache" });
}
