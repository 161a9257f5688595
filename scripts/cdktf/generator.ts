import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CodeMaker } from "codemaker";

async function loadGenerator() {
  // On loading, the generator would run the machine's Terraform, and send telemetry if that fails. A build should do
  // neither.
  process.env.CHECKPOINT_DISABLE = "1";
  process.env.TERRAFORM_BINARY_NAME = join(import.meta.dirname, "no-terraform");
  // The package's main module needs jsii, which it does not depend on and which only other languages use.
  const loaded = await import("@cdktf/provider-generator/lib/get/generator/provider-generator.js");
  return loaded.TerraformProviderGenerator;
}

/** The generator makes up its links from the source address, so they lead nowhere. */
const withoutLinks = (text: string) =>
  text
    .replace(/^\/\/ https:.*\n/, "")
    .replace(/(^ *\*\n)?^ *\* Docs at Terraform Registry:.*\n/gm, "")
    .replace(/ Refer to the \{@link .*/g, "")
    .replace(/\{@link https:\S+ ([^}]*)\}/g, "`$1`");

/** The result holds the TypeScript source that @cdktf/provider-generator writes for the schema, by module name. */
export async function runGenerator(source: string, schema: object): Promise<Map<string, string>> {
  const Generator = await loadGenerator();
  const code = new CodeMaker();
  // The cast is needed because the declared type demands groups that a host leaves out when they are empty. The
  // generator itself accepts that.
  const document = { provider_schemas: { [source]: schema } } as ConstructorParameters<typeof Generator>[1];
  new Generator(code, document).generateAll();

  const scratch = mkdtempSync(join(tmpdir(), "credhub-tf-bindings-"));
  try {
    await code.save(scratch);
    const folder = join(scratch, "providers", "credhub");
    const modules = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    return new Map(
      modules.map(({ name }) => [name, withoutLinks(readFileSync(join(folder, name, "index.ts"), "utf8"))]),
    );
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
