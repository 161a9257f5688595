import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../scripts/paths.js";
import { temporaryFolder } from "../support/process.js";

/** Like a user's project, this one reaches the bindings only through the package's exports. */
export function cdkProject(files) {
  const folder = temporaryFolder();
  const modules = join(folder, "node_modules");
  mkdirSync(modules);
  symlinkSync(root, join(modules, "terraform-provider-credhub"));
  for (const peer of ["cdktf", "constructs"]) symlinkSync(join(root, "node_modules", peer), join(modules, peer));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}
