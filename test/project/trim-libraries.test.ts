import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "ava";
import { build } from "esbuild";
import { bundleOptions } from "../../scripts/bundle-options.js";
import { unusedImports } from "../../scripts/trim-libraries.js";
import { temporaryFolder } from "../support/process.js";

const requiring = (specifiers) => specifiers.map((specifier) => `require(${JSON.stringify(specifier)});`).join("\n");

/** The plugin is bundled with the build's own options, from libraries that hold only the given files and imports. */
function bundlePlugin(libraries) {
  const folder = temporaryFolder();
  const files = Object.entries(libraries).map(([file, imports]) => [`node_modules/${file}`, requiring(imports)]);
  for (const [path, text] of [...files, ["src/bin/plugin.ts", requiring(Object.keys(libraries))]]) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return build({ ...bundleOptions, absWorkingDir: folder, entryPoints: ["src/bin/plugin.ts"], logLevel: "silent" });
}

test("the listed imports are left out, so the build passes although none of them exists", async (t) => {
  await t.notThrowsAsync(bundlePlugin(unusedImports));
});

test("the build fails when a library no longer has a listed import", async (t) => {
  for (const [file, imports] of Object.entries(unusedImports)) {
    for (const gone of imports) {
      const upgraded = { ...unusedImports, [file]: imports.filter((specifier) => specifier !== gone) };
      const { errors } = await t.throwsAsync(bundlePlugin(upgraded));
      t.is(errors.length, 1);
      t.true(errors[0].text.startsWith(`${file} no longer imports ${gone},`), errors[0].text);
    }
  }
});

test("the build fails when a listed file is no longer bundled", async (t) => {
  const [[file], ...others] = Object.entries(unusedImports);
  const { message } = await t.throwsAsync(bundlePlugin(Object.fromEntries(others)));
  t.true(message.includes(file));
});
