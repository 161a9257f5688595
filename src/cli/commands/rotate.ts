import type { Command } from "commander";
import { printable, quoted } from "../../secrets/text.js";
import { withStore } from "../../stores/with-store.js";
import { CommandError } from "../errors.js";
import { example, printJson } from "../output.js";

export function addRotate(program: Command): void {
  program
    .command("rotate")
    .description("Write a new generated version of a secret, with the same parameters and metadata.")
    .argument("<name>", "the secret's name")
    .option("--json", "print the new version as JSON, without its value")
    .addHelpText("after", example("credhub-tf rotate /prod/db/password"))
    .action((name: string, { json }: { json?: boolean }) =>
      withStore(async (store) => {
        const { certificateOf } = await import("../../secrets/inspection.js");
        const before = await store.read(name);
        const isAuthority = certificateOf(before)?.ca === true;
        const signs =
          isAuthority &&
          (await store.authorities?.list())?.some(
            (entry) => entry.name === before.name && entry.signs.some((child) => child !== entry.name),
          );
        if (signs || before.transitional) {
          throw new CommandError(
            `${quoted(before.name)} is a CA that is in use, and replacing it at a stroke would break trust in its certificates. Use "credhub-tf rotate-ca".`,
          );
        }
        const { id, type, createdAt } = await store.generator.regenerate(name);
        if (json)
          return printJson({ name: before.name, type, id, version_created_at: createdAt, previous_id: before.id });
        console.log(printable(`${before.name} is at version ${id}`));
        console.log(
          isAuthority
            ? "Whatever it signed must now be reissued, and whatever trusts it updated."
            : "Run plan and apply to hand it to its consumers.",
        );
      }),
    );
}
