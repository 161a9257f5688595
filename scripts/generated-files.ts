import { readFileSync } from "node:fs";
import { join } from "node:path";
import { toJsonSchema } from "@valibot/to-json-schema";
import { buildProgram } from "../src/cli/program.js";
import { metadataSchema } from "../src/encryption/metadata.js";
import { defaultSource } from "../src/hosts/install/provider-source.js";
import { provider } from "../src/provider/provider.js";
import { commandPage } from "./command-page.js";
import { root } from "./paths.js";
import { referencePage } from "./reference-page.js";
import { providerSchemaJson } from "./schema-json.js";

const example = (name: string) => readFileSync(join(root, "examples/reference", `${name}.tf`), "utf8");
const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;

/** Every generated file that is committed, by its path in the project. */
export async function generatedFiles(): Promise<Map<string, string>> {
  const files = new Map([
    ["schemas/provider.json", json(providerSchemaJson(defaultSource))],
    ["schemas/key-metadata.json", json({ title: "Key metadata of credhub-tf", ...toJsonSchema(metadataSchema) })],
    ["docs/index.md", referencePage(provider, "provider", { usage: example("provider") })],
    ["docs/commands.md", commandPage(await buildProgram())],
  ]);
  const families = [
    ["data-sources", "data source", provider.dataSources],
    ["ephemeral-resources", "ephemeral resource", provider.ephemeralResources],
    ["resources", "resource", provider.resources],
  ] as const;
  for (const [folder, kind, definitions] of families) {
    for (const definition of definitions) {
      const name = definition.name.replace("credhub_", "");
      // A data source and its ephemeral resource are used together, so they share an example.
      const examples =
        folder === "resources"
          ? { usage: example(`manage-${name}`), importBlock: example(`import-${name}`) }
          : { usage: example(`read-${name}`) };
      files.set(`docs/${folder}/${name}.md`, referencePage(definition, kind, examples));
    }
  }
  return files;
}
