import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import test from "ava";
import { root } from "../../scripts/paths.js";

const source = join(root, "src");
const files = readdirSync(source, { recursive: true })
  .filter((path) => path.endsWith(".ts") && !path.includes(`${sep}generated${sep}`))
  .map((path) => ({ path, text: readFileSync(join(source, path), "utf8") }));

/** The rows list the folders of src/ from top to bottom. A folder may import only from the rows below its own. */
const layers = [
  ["bin"],
  ["cli"],
  ["provider"],
  ["adoption"],
  ["scan"],
  ["hosts"],
  ["state"],
  ["encryption"],
  ["rotation"],
  ["managed"],
  ["dev-server", "cdktf"],
  ["bridge"],
  ["framework"],
  ["plugin"],
  ["stores"],
  ["secrets", "http"],
];

/** These folders may import less than their row allows. */
const onlyImports = {
  bridge: ["framework", "plugin"],
  framework: ["plugin"],
  plugin: [],
  "dev-server": ["secrets"],
  cdktf: [],
};

/** Only the provider and the bridge speak the plugin protocol, and only a command starts the dev server. */
const onlyImportedBy = {
  provider: ["bin"],
  bridge: ["bin", "hosts"],
  framework: ["bin", "provider", "bridge"],
  plugin: ["bin", "framework", "bridge"],
  "dev-server": ["bin", "cli"],
};

const rowOf = (folder) => layers.findIndex((row) => row.includes(folder));
const folderOf = (path) => path.split(sep)[0];

const mayImport = (importer, target) =>
  rowOf(importer) < rowOf(target) &&
  (onlyImports[importer]?.includes(target) ?? true) &&
  (onlyImportedBy[target]?.includes(importer) ?? true);

/** Static, dynamic and type-only imports all count, and so do re-exports. */
const importsOf = (text) => [...text.matchAll(/(?:from|import)\s*\(?\s*"([^"]+)"/g)].map(([, specifier]) => specifier);

const importedFiles = ({ path, text }) =>
  importsOf(text)
    .filter((specifier) => specifier.startsWith(".") && !specifier.endsWith("package.json"))
    .map((specifier) => join(dirname(path), specifier).replace(/\.js$/, ".ts"));

function forbiddenImports(file) {
  const folder = folderOf(file.path);
  return importedFiles(file)
    .map(folderOf)
    .filter((target) => target !== folder && !mayImport(folder, target))
    .map((target) => `${file.path} imports ${target}`);
}

function circlesAmong(sources) {
  const imports = new Map(sources.map((file) => [file.path, importedFiles(file)]));
  const visited = new Set();
  function circlesFrom(path, trail) {
    if (trail.includes(path)) return [[...trail.slice(trail.indexOf(path)), path].join(" > ")];
    if (visited.has(path)) return [];
    visited.add(path);
    return (imports.get(path) ?? []).flatMap((next) => circlesFrom(next, [...trail, path]));
  }
  return sources.flatMap(({ path }) => circlesFrom(path, []));
}

test("every folder has a row, in the order that the architecture page gives", (t) => {
  const page = readFileSync(join(root, "docs", "architecture.md"), "utf8");
  const documented = [...page.matchAll(/^\| `([\w-]+)\/` \|/gm)].map(([, folder]) => folder);

  t.deepEqual([...new Set(files.map(({ path }) => folderOf(path)))].sort(), layers.flat().sort());
  t.deepEqual(documented, ["src", ...layers.flat()]);
});

test("imports only point down the layers", (t) => {
  t.deepEqual(files.flatMap(forbiddenImports), []);

  for (const [path, text, target] of [
    ["http/a.ts", 'await import("../stores/b.js")', "stores"],
    ["scan/a.ts", 'import type { B } from "../cli/b.js"', "cli"],
    ["state/backend/a.ts", 'export { b } from "../../hosts/b.js"', "hosts"],
    ["secrets/a.ts", 'import "../http/b.js"', "http"],
    ["framework/a.ts", 'import { b } from "../secrets/b.js"', "secrets"],
    ["cli/a.ts", 'import { b } from "../provider/b.js"', "provider"],
  ])
    t.deepEqual(forbiddenImports({ path, text }), [`${path} imports ${target}`]);
});

test("no imports form a circle, not even for a type", (t) => {
  t.deepEqual(circlesAmong(files), []);

  const line = [
    { path: "scan/a.ts", text: 'import { b } from "./b.js"; import { c } from "./inner/c.js";' },
    { path: "scan/b.ts", text: 'await import(\n  "./inner/c.js"\n);' },
  ];
  t.deepEqual(circlesAmong([...line, { path: "scan/inner/c.ts", text: "" }]), []);
  t.deepEqual(circlesAmong([...line, { path: "scan/inner/c.ts", text: 'import type { A } from "../a.js";' }]), [
    "scan/a.ts > scan/b.ts > scan/inner/c.ts > scan/a.ts",
  ]);
});

test("secrets/ does no I/O", (t) => {
  const imported = files.filter(({ path }) => path.startsWith("secrets")).flatMap(({ text }) => importsOf(text));
  t.deepEqual(
    imported.filter((specifier) => /^node:(fs|http|tls|child_process|dns)/.test(specifier)),
    [],
  );
  t.true(imported.includes("node:crypto"));
});

test("only the factory knows which stores exist", (t) => {
  const knowing = files.filter(({ text }) =>
    importsOf(text).some((specifier) => /\/(credhub|vault)\//.test(specifier)),
  );
  t.deepEqual(
    knowing.map(({ path }) => path),
    ["stores/factory.ts"],
  );
});

test("plaintext is opened only in these files", (t) => {
  t.deepEqual(
    files
      .filter(({ text }) => text.includes(".reveal()"))
      .map(({ path }) => path)
      .sort(),
    [
      "encryption/envelope.ts",
      "encryption/key-provider.ts",
      "encryption/secret-key.ts",
      "encryption/transit-key.ts",
      "hosts/terragrunt/values.ts",
      "provider/readers/bulk.ts",
      "provider/readers/kinds.ts",
      "provider/readers/template.ts",
      "scan/parts.ts",
      "secrets/canonical.ts",
      "secrets/credential.ts",
      "secrets/fingerprint.ts",
      "secrets/inspection.ts",
      "secrets/public-parts.ts",
      "stores/credhub/client.ts",
      "stores/credhub/uaa.ts",
      "stores/local-generation.ts",
      "stores/regeneration.ts",
      "stores/vault/api.ts",
      "stores/vault/tokens.ts",
    ],
  );
});
