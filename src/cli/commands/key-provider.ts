import type { Command } from "commander";
import { answer, parseRequest, protocolHeader } from "../../encryption/key-provider.js";
import { readInput } from "../../state/input.js";
import { CommandError } from "../errors.js";
import { type KeyOptions, withKeyOptions, withKeyring } from "../key-options.js";
import { example } from "../output.js";

// OpenTofu kills a key provider after a minute, and does not say why.
const deadlineSeconds = 30;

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
        throw new CommandError(
          'This command is for OpenTofu to run. "credhub-tf encryption-config" prints the block that does so.',
        );
      process.stdout.write(`${protocolHeader}\n`);
      setTimeout(() => {
        console.error(
          `credhub-tf: Cannot get the state key. The store did not answer within ${deadlineSeconds} s. Check it with "credhub-tf doctor".`,
        );
        process.exit(1);
      }, deadlineSeconds * 1000).unref();

      const stored = parseRequest((await readInput("-", 2 ** 20)).toString());
      const keys = await withKeyring(options, (keyring) =>
        answer(keyring, stored, { currentOnly: options.currentOnly === true }),
      );
      process.stdout.write(`${keys}\n`);
    });
}
