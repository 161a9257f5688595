import type { Command } from "commander";
import { withStore } from "../../stores/with-store.js";
import { newVersionJson, printNewVersion } from "../new-version.js";
import { example, printJson } from "../output.js";

export function addPromote(program: Command): void {
  program
    .command("promote")
    .description(
      "Publish a secret's staged version now, as credhub_promotion would. Use it when every consumer has the value.",
    )
    .argument("<name>", "the secret's name")
    .option("--json", "print the published version as JSON, without its value")
    .addHelpText("after", example("credhub-tf promote /prod/db/admin"))
    .action(async (name: string, { json }: { json?: boolean }) => {
      const { promoteSecret } = await import("../../rotation/promote.js");
      const { before, after } = await withStore((store) => promoteSecret(store, name));
      if (json) return printJson(newVersionJson(after, before));
      printNewVersion(after, false);
    });
}
