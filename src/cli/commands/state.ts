import type { Command } from "commander";
import type { KeyOptions } from "../../encryption/key-options.js";
import { stringifyJson } from "../../secrets/json.js";
import { printable } from "../../secrets/text.js";
import type { WorkspaceOption } from "../../state/addresses/workspaces.js";
import { decryptFile, inspectFile, readOutputs } from "../../state/contents.js";
import { oneSource } from "../../state/sources.js";
import { withKeyOptions, withWorkspace } from "../key-options.js";
import { example, printJson } from "../output.js";
import { addRekey } from "./state-rekey.js";

type Options = KeyOptions & WorkspaceOption & { json?: boolean };

export function addState(program: Command): void {
  const state = program
    .command("state")
    .description("Inspect, decrypt and re-encrypt state.")
    .addHelpText("after", example("credhub-tf state inspect terraform.tfstate"));
  const add = (name: string, description: string, sample: string) =>
    withWorkspace(withKeyOptions(state.command(name)))
      .description(description)
      .argument("<file>", "a state or plan file, a state's URL, or - for standard input")
      .option("--json", "print JSON")
      .addHelpText("after", example(`credhub-tf state ${name} ${sample}`));

  add("inspect", "Show how a file is encrypted. It needs no key.", "terraform.tfstate").action(inspect);
  add(
    "decrypt",
    "Print a file's plaintext, secrets included.",
    "--name /tofu/state-key terraform.tfstate.backup | jq .serial",
  ).action(decrypt);
  add(
    "outputs",
    "Print a state's outputs as `tofu output -json` does, secrets included, without init.",
    "--name /tofu/state-key terraform.tfstate",
  ).action(outputs);
  addRekey(state);
}

async function inspect(source: string, options: Options): Promise<void> {
  const facts = await inspectFile(await oneSource(source, options));
  if (options.json) return printJson(facts);
  for (const [name, value] of Object.entries(facts)) {
    if (String(value ?? "")) console.log(`${name.padEnd(11)}${printable(String(value))}`);
  }
}

async function decrypt(source: string, options: Options): Promise<void> {
  process.stdout.write(await decryptFile(await oneSource(source, options), options));
}

async function outputs(source: string, options: Options): Promise<void> {
  console.log(stringifyJson(await readOutputs(await oneSource(source, options), options), { indent: "  " }));
}
