import document from "../../schemas/provider.json" with { type: "json" };
import { runGenerator } from "./generator.js";

function replaceOnce(text: string, pattern: RegExp, replacement: string): string {
  if (!pattern.test(text)) throw new Error(`The CDK generator's output has changed: nothing matches ${pattern}.`);
  return text.replace(pattern, replacement);
}

/** The generator does not know these kinds of block. `prefix` starts the names of their classes. */
const foreignBlocks = [
  { group: "ephemeral_resource_schemas", prefix: "Ephemeral", base: "EphemeralResource", module: "ephemeral-resource" },
  { group: "action_schemas", prefix: "Action", base: "Action", module: "action" },
] as const;

/** The generator writes such a block as a data source, and we change the base class. */
function rebased(dataSource: string, { prefix, base, module }: (typeof foreignBlocks)[number]): string {
  const withBase = replaceOnce(dataSource, /extends cdktf\.TerraformDataSource\b/, `extends ${base}`);
  const withoutImport = replaceOnce(withBase, /^ *\/\/ =+\n *\/\/ STATIC Methods\n[\s\S]*?^ *\}\n/m, "");
  const renamed = withoutImport
    .replaceAll("DataCredhub", `${prefix}Credhub`)
    .replaceAll("Data Source", module.replace("-", " "));
  return `import { ${base} } from "../${module}.js";\n${renamed}`;
}

/** The map holds the source of each module by its name. `index` exports all the others. */
export async function bindingModules(): Promise<Map<string, string>> {
  const modules = new Map<string, string>();
  for (const [source, schema] of Object.entries(document.provider_schemas)) {
    for (const [name, text] of await runGenerator(source, schema)) modules.set(name, text);
    for (const kind of foreignBlocks) {
      for (const [name, text] of await runGenerator(source, { data_source_schemas: schema[kind.group] }))
        modules.set(name.replace(/^data/, kind.prefix.toLowerCase()), rebased(text, kind));
    }
  }
  const exported = [
    ...foreignBlocks.map(({ module }) => `../${module}`),
    ...[...modules.keys()].map((name) => `./${name}`),
  ];
  return modules.set("index", exported.map((path) => `export * from "${path}.js";\n`).join(""));
}
