import type { Command } from "commander";
import { type KeyOptions, withKeyring } from "../../encryption/key-options.js";
import { answerRequest, parseRequest, protocolHeader, withinDeadline } from "../../encryption/key-provider.js";
import { UserError } from "../../secrets/user-error.js";
import { readInput } from "../../state/input.js";
import { withKeyOptions } from "../key-options.js";
import { example } from "../output.js";

const maxRequestBytes = 2 ** 20;

export function addKeyProvider(program: Command): void {
  withKeyOptions(program.command("key-provider"))
    .description("OpenTofu's external key provider. OpenTofu runs it; it prints a data key.")
    .option("--current-only", "refuse to decrypt with any version but the current one")
    .addHelpText(
      "after",
      example(
        'key_provider "external" "credhub" {',
        '  command = ["credhub-tf", "key-provider", "--name", "/tofu/state-key"]',
        "}",
      ),
    )
    .action(async (options: KeyOptions & { currentOnly?: boolean }) => {
      if (process.stdin.isTTY)
        throw new UserError(
          'This command is for OpenTofu to run. "credhub-tf encryption-config" prints the block that does so.',
        );
      process.stdout.write(`${protocolHeader}\n`);
      const stored = parseRequest((await readInput("-", maxRequestBytes)).toString());
      const keys = await withKeyring(options, (keyring) => withinDeadline(answerRequest(keyring, stored, options)));
      process.stdout.write(`${keys}\n`);
    });
}
