import type { Command } from "commander";
import { type KeyOptions, withKeyring } from "../../encryption/key-options.js";
import { versionOf } from "../../encryption/metadata.js";
import { printable } from "../../secrets/text.js";
import type { WorkspaceOption } from "../../state/addresses/workspaces.js";
import { expandFolders } from "../../state/folders.js";
import { keyStatus } from "../../state/key-status.js";
import { expandSources, uncoveredWorkspaces } from "../../state/sources.js";
import { printFailures } from "../errors.js";
import { withKeyName, withWorkspace } from "../key-options.js";
import { example, printJson, printProblem, printTable } from "../output.js";
import { showProgress } from "../progress.js";

type Options = KeyOptions & WorkspaceOption & { json?: boolean };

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
  withWorkspace(add("status", "Show the key's current version, and which files are behind it.", "terraform.tfstate*"))
    .argument("[files...]", "state or plan files, folders, URLs or S3 prefixes")
    .action(status);
}

async function addVersion(how: "init" | "rotate", options: Options): Promise<void> {
  const { metadata } = await withKeyring(options, ({ primary }) => primary[how]());
  if (options.json) printJson({ key: metadata.name, version: versionOf(metadata) });
  else console.log(`${printable(`${metadata.name} is at version ${versionOf(metadata)}`)}\n${nextSteps[how]}`);
}

async function status(given: string[], options: Options): Promise<void> {
  const sources = await expandFolders(await expandSources(given, options), { withBackups: true });
  const { failures, ...report } = await withKeyring(options, ({ primary }) =>
    keyStatus(primary, sources, showProgress),
  );
  printFailures(failures);
  for (const warning of await uncoveredWorkspaces(given, sources, options)) printProblem(warning);
  if (options.json) return printJson(report);
  console.log(printable(`${report.key} is at version ${report.version}`));
  if (report.files.length === 0) return;
  printTable(
    ["FILE", "KIND", "STATUS", "KEY", "VERSION"],
    report.files.map((row) => [row.file, row.kind, row.status, row.key ?? "-", row.version ?? "-"]),
  );
}
