import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../paths.js";
import { bindingModules } from "./modules.js";

/** The CDK bindings are compiled to CommonJS, which both `require` and `import` can load. */
export async function buildBindings(): Promise<void> {
  const generated = join(root, "src/cdktf/generated");
  mkdirSync(generated);
  for (const [name, text] of await bindingModules()) writeFileSync(join(generated, `${name}.ts`), text);

  const tsc = join(root, "node_modules/typescript/bin/tsc");
  execFileSync(process.execPath, [tsc, "--project", import.meta.dirname], { stdio: "inherit" });
  writeFileSync(join(root, "dist/cdktf/package.json"), '{ "type": "commonjs" }\n');
}
