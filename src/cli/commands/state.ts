import type { Command } from "commander";
import type { KeyOptions } from "../../encryption/key-options.js";
import { stringifyJson } from "../../secrets/json.js";
import { printable } from "../../secrets/text.js";
import { decryptFile, inspectFile, readOutputs } from "../../state/contents.js";
import { withKeyOptions } from "../key-options.js";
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
  const facts = await inspectFile(source);
  if (json) return printJson(facts);
  for (const [name, value] of Object.entries(facts)) {
    if (String(value ?? "")) console.log(`${name.padEnd(11)}${printable(String(value))}`);
  }
}

async function decrypt(source: string, options: KeyOptions): Promise<void> {
  process.stdout.write(await decryptFile(source, options));
}

async function outputs(source: string, options: KeyOptions): Promise<void> {
  console.log(stringifyJson(await readOutputs(source, options), { indent: "  " }));
}
