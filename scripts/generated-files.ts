import { readFileSync } from "node:fs";
import { join } from "node:path";
import { toJsonSchema } from "@valibot/to-json-schema";
import { buildProgram } from "../src/cli/program.js";
import { metadataSchema } from "../src/encryption/metadata.js";
import type { Described } from "../src/framework/definitions.js";
import { defaultSource } from "../src/hosts/install/provider-source.js";
import { provider } from "../src/provider/provider.js";
import { commandPage } from "./command-page.js";
import { root } from "./paths.js";
import { type PageParts, referencePage } from "./reference-page.js";
import { providerSchemaJson } from "./schema-json.js";

const example = (name: string, extension = "tf") =>
  readFileSync(join(root, "examples/reference", `${name}.${extension}`), "utf8");
const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;

/** The map holds the text of every generated file that is committed, by its path in the project. */
export async function generatedFiles(): Promise<Map<string, string>> {
  const files = new Map([
    ["schemas/provider.json", json(providerSchemaJson(defaultSource))],
    ["schemas/key-metadata.json", json({ title: "Key metadata of credhub-tf", ...toJsonSchema(metadataSchema) })],
    ["docs/index.md", referencePage(provider, "provider", { usage: example("provider") })],
    ["docs/commands.md", commandPage(await buildProgram())],
  ]);
  function addPage(folder: string, kind: string, definition: Described, partsOf: (name: string) => PageParts): void {
    const name = definition.name.replace("credhub_", "");
    files.set(`docs/${folder}/${name}.md`, referencePage(definition, kind, partsOf(name)));
  }
  // A data source and its ephemeral resource are used together, so they share an example.
  const reading = (name: string) => ({ usage: example(`read-${name}`) });
  for (const reader of provider.dataSources) addPage("data-sources", "data source", reader, reading);
  for (const reader of provider.ephemeralResources)
    addPage("ephemeral-resources", "ephemeral resource", reader, reading);
  for (const resource of provider.resources) {
    addPage("resources", "resource", resource, (name) => ({
      usage: example(`manage-${name}`),
      importing: { block: example(`import-${name}`), identity: resource.identity.schema },
    }));
  }
  for (const lister of provider.listResources)
    addPage("list-resources", "list resource", lister, () => ({
      usage: example("list", "tfquery.hcl").replace("credhub_password", lister.name),
    }));
  for (const action of provider.actions)
    addPage("actions", "action", action, (name) => ({ usage: example(`action-${name}`) }));
  return files;
}
