import type { Command } from "commander";
import type { DataKey, StateKey } from "../../encryption/key.js";
import { versionOf } from "../../encryption/metadata.js";
import { printable } from "../../secrets/text.js";
import { about, readStateFile, withoutCredentials } from "../../state/input.js";
import { metadataOf, usageOf } from "../../state/key-usage.js";
import { explain } from "../errors.js";
import { type KeyOptions, withKeyName, withKeyring } from "../key-options.js";
import { example, printJson, printTable } from "../output.js";

type Options = KeyOptions & { json?: boolean };

const nextSteps = {
  init: "Back it up: without it, the state cannot be read.",
  rotate: 'Earlier versions are kept. State moves to this one at its next write, or with "credhub-tf state rekey".',
};

export function addKey(program: Command): void {
  const key = program
    .command("key")
    .description("Create, rotate and check state encryption keys.")
    .addHelpText("after", example("credhub-tf key init --name /tofu/state-key"));
  const add = (name: string, description: string, ...more: string[]) =>
    withKeyName(key.command(name))
      .description(description)
      .option("--json", "print the result as JSON")
      .addHelpText("after", example([`credhub-tf key ${name} --name /tofu/state-key`, ...more].join(" ")));

  add("init", "Create a key. It never overwrites a secret.").action((options: Options) => addVersion("init", options));
  add("rotate", "Add a version to a key, keeping every earlier one.").action((options: Options) =>
    addVersion("rotate", options),
  );
  add("status", "Show the key's current version, and which files are behind it.", "terraform.tfstate*")
    .argument("[files...]", "state or plan files")
    .action(status);
}

async function addVersion(how: "init" | "rotate", options: Options): Promise<void> {
  const { metadata } = await withKeyring(options, ({ primary }) => primary[how]());
  if (options.json) printJson({ key: metadata.name, version: versionOf(metadata) });
  else console.log(`${printable(`${metadata.name} is at version ${versionOf(metadata)}`)}\n${nextSteps[how]}`);
}

async function status(sources: string[], options: Options): Promise<void> {
  await withKeyring(options, async ({ primary }) => {
    const current = await primary.newDataKey();
    const files = [];
    for (const source of sources.filter((name) => !name.endsWith(".lock"))) {
      files.push({ file: withoutCredentials(source), ...(await check(source, primary, current)) });
    }
    const version = versionOf(current.metadata);
    if (options.json) return printJson({ key: primary.name, version, files });
    console.log(printable(`${primary.name} is at version ${version}`));
    if (files.length === 0) return;
    printTable(
      ["FILE", "KIND", "STATUS", "KEY", "VERSION"],
      files.map((row) => [row.file, row.kind, row.status, row.key ?? "-", row.version ?? "-"]),
    );
  });
}

/** A file only counts as behind if its key version can still be had. */
async function check(source: string, key: StateKey, current: DataKey) {
  try {
    const file = await readStateFile(source);
    return await about(source, async () => {
      const metadata = metadataOf(file);
      if (metadata && key.isNamedBy(metadata)) await key.recover(metadata);
      return { kind: file.kind, ...usageOf(file, key, current) };
    });
  } catch (error) {
    console.error(`credhub-tf: ${explain(error)}`);
    process.exitCode = 1;
    return { kind: "-", status: "unreadable", key: null, version: null };
  }
}
