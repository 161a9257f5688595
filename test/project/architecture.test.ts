import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import test from "ava";
import { root } from "../../scripts/paths.js";

const source = join(root, "src");
const files = readdirSync(source, { recursive: true })
  .filter((path) => path.endsWith(".ts") && !path.includes(`${sep}generated${sep}`))
  .map((path) => ({ path, text: readFileSync(join(source, path), "utf8") }));

const mayImport = {
  bin: ["cli", "hosts", "provider", "encryption", "dev-server", "framework", "stores", "plugin", "secrets", "http"],
  cli: ["scan", "hosts", "state", "rotation", "encryption", "dev-server", "stores", "secrets", "http"],
  provider: ["framework", "stores", "secrets"],
  scan: ["cli", "state", "encryption", "stores", "secrets"],
  hosts: ["cli", "state", "encryption", "stores", "secrets", "http"],
  state: ["cli", "encryption", "stores", "secrets", "http"],
  rotation: ["cli", "stores", "secrets"],
  encryption: ["stores", "secrets", "http"],
  "dev-server": ["secrets"],
  framework: ["plugin"],
  stores: ["secrets", "http"],
  plugin: [],
  secrets: [],
  http: [],
  cdktf: [],
};

const importsOf = (text) => [...text.matchAll(/(?:from|import)\s*\(?"([^"]+)"/g)].map(([, specifier]) => specifier);

function upwardImports({ path, text }) {
  const [layer] = path.split(sep);
  return importsOf(text)
    .filter((specifier) => specifier.startsWith(".") && !specifier.endsWith("package.json"))
    .map((specifier) => relative(source, join(source, dirname(path), specifier)).split(sep)[0])
    .filter((target) => target !== layer && !mayImport[layer].includes(target))
    .map((target) => `${path} imports ${target}`);
}

test("imports only point down the layers", (t) => {
  t.deepEqual(files.flatMap(upwardImports), []);
  t.deepEqual(upwardImports({ path: "http/a.ts", text: 'await import("../stores/b.js")' }), [
    "http/a.ts imports stores",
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
      "provider/readers/secret-readers.ts",
      "scan/parts.ts",
      "secrets/canonical.ts",
      "secrets/credential.ts",
      "secrets/fingerprint.ts",
      "secrets/inspection.ts",
      "secrets/public-parts.ts",
      "stores/credhub/client.ts",
      "stores/credhub/uaa.ts",
      "stores/local-generation.ts",
      "stores/vault/api.ts",
      "stores/vault/regeneration.ts",
      "stores/vault/tokens.ts",
    ],
  );
});
