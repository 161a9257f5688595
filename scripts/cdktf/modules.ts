import document from "../../schemas/provider.json" with { type: "json" };
import { runGenerator } from "./generator.js";

function replaceOnce(text: string, pattern: RegExp, replacement: string): string {
  if (!pattern.test(text)) throw new Error(`The CDK generator's output has changed: nothing matches ${pattern}.`);
  return text.replace(pattern, replacement);
}

/** The generator knows no ephemeral resources, so it writes them as data sources and we change the base class. */
function asEphemeral(dataSource: string): string {
  const rebased = replaceOnce(dataSource, /extends cdktf\.TerraformDataSource\b/, "extends EphemeralResource");
  const withoutImport = replaceOnce(rebased, /^ *\/\/ =+\n *\/\/ STATIC Methods\n[\s\S]*?^ *\}\n/m, "");
  const renamed = withoutImport
    .replaceAll("DataCredhub", "EphemeralCredhub")
    .replaceAll("Data Source", "ephemeral resource");
  return `import { EphemeralResource } from "../ephemeral-resource.js";\n${renamed}`;
}

/** The source of the bindings, by module name. `index` exports all the others. */
export async function bindingModules(): Promise<Map<string, string>> {
  const modules = new Map<string, string>();
  for (const [source, schema] of Object.entries(document.provider_schemas)) {
    for (const [name, text] of await runGenerator(source, schema)) modules.set(name, text);
    for (const [name, text] of await runGenerator(source, { data_source_schemas: schema.ephemeral_resource_schemas }))
      modules.set(name.replace(/^data-/, "ephemeral-"), asEphemeral(text));
  }
  const exported = ["../ephemeral-resource", ...[...modules.keys()].map((name) => `./${name}`)];
  return modules.set("index", exported.map((path) => `export * from "${path}.js";\n`).join(""));
}
