import type { Command } from "commander";
import { EncryptionError } from "../../encryption/errors.js";
import { versionOf } from "../../encryption/metadata.js";
import { isJsonObject, JsonError, type JsonObject, parseLargeJson, stringifyJson } from "../../secrets/json.js";
import { printable } from "../../secrets/text.js";
import { about, plaintextOf, readStateFile } from "../../state/input.js";
import { metadataOf } from "../../state/key-usage.js";
import { type KeyOptions, withKeyOptions } from "../key-options.js";
import { example, printJson } from "../output.js";
import { addRekey } from "./state-rekey.js";

export function addState(program: Command): void {
  const state = program
    .command("state")
    .description("Inspect, decrypt and re-encrypt state.")
    .addHelpText("after", example("credhub-tf state inspect terraform.tfstate"));
  const add = (name: string, description: string, sample: string) =>
    withKeyOptions(state.command(name))
      .description(description)
      .argument("<file>", "a state or plan file, a state's URL, or - for standard input")
      .option("--json", "print JSON")
      .addHelpText("after", example(`credhub-tf state ${name} ${sample}`));

  add("inspect", "Show how a file is encrypted. It needs no key.", "terraform.tfstate").action(inspect);
  add(
    "decrypt",
    "Print a file's plaintext, secrets included.",
    "--name /tofu/state-key errored.tfstate | tofu state push -",
  ).action(decrypt);
  add(
    "outputs",
    "Print a state's outputs as `tofu output -json` does, secrets included, without init.",
    "--name /tofu/state-key terraform.tfstate",
  ).action(outputs);
  addRekey(state);
}

async function inspect(source: string, { json }: { json?: boolean }): Promise<void> {
  const file = await readStateFile(source);
  const metadata = await about(source, async () => metadataOf(file));
  const facts = {
    kind: file.kind,
    encrypted: file.encrypted,
    serial: file.serial ?? null,
    lineage: file.lineage ?? null,
    aliases: file.encrypted ? file.envelope.aliases : [],
    format: metadata?.format ?? null,
    key_kind: metadata?.kind ?? null,
    key: metadata?.name ?? null,
    version: metadata ? versionOf(metadata) : null,
  };
  if (json) return printJson(facts);
  for (const [name, value] of Object.entries(facts)) {
    if (String(value ?? "")) console.log(`${name.padEnd(11)}${printable(String(value))}`);
  }
}

async function decrypt(source: string, options: KeyOptions): Promise<void> {
  const file = await readStateFile(source);
  process.stdout.write(await about(source, () => plaintextOf(file, options)));
}

async function outputs(source: string, options: KeyOptions): Promise<void> {
  const file = await readStateFile(source);
  const found = await about(source, async () => {
    if (file.kind === "plan") throw new EncryptionError("It is a plan, which has no outputs yet. Give the state.");
    return outputsIn(await plaintextOf(file, options));
  });
  console.log(stringifyJson(found, { indent: "  " }));
}

function outputsIn(state: Buffer): JsonObject {
  try {
    const document = parseLargeJson(state.toString(), 300);
    const stored = isJsonObject(document) ? document.outputs : undefined;
    const entries = Object.entries(isJsonObject(stored) ? stored : {});
    return Object.fromEntries(
      entries.map(([name, output]) => [name, { sensitive: false, ...(isJsonObject(output) ? output : {}) }]),
    );
  } catch (error) {
    throw error instanceof JsonError
      ? new EncryptionError(`The state ${error.message}. Restore it from a backup.`)
      : error;
  }
}
