import type { Command } from "commander";
import { printable } from "../../secrets/text.js";
import { withStore } from "../../stores/with-store.js";
import { example, printJson } from "../output.js";
import { showProgress } from "../progress.js";

export function addRotate(program: Command): void {
  program
    .command("rotate")
    .description("Write a new generated version of a secret, with the same parameters and metadata.")
    .argument("<name>", "the secret's name")
    .option("--json", "print the new version as JSON, without its value")
    .addHelpText("after", example("credhub-tf rotate /prod/db/password"))
    .action(async (name: string, { json }: { json?: boolean }) => {
      const { rotateSecret } = await import("../../rotation/rotate.js");
      const { before, after, isAuthority } = await withStore((store) => rotateSecret(store, name, showProgress));
      const { id, type, createdAt } = after;
      if (json)
        return printJson({ name: before.name, type, id, version_created_at: createdAt, previous_id: before.id });
      console.log(printable(`${before.name} is at version ${id}`));
      console.log(
        isAuthority
          ? "Whatever it signed must now be reissued, and whatever trusts it updated."
          : "Run plan and apply to hand it to its consumers.",
      );
    });
}
