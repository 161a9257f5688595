import type { Command } from "commander";
import { type KeyOptions, withKeyring } from "../../encryption/key-options.js";
import { answerRequest, parseRequest, protocolHeader } from "../../encryption/key-provider.js";
import { UserError } from "../../secrets/user-error.js";
import { readInput } from "../../state/input.js";
import { withKeyOptions } from "../key-options.js";
import { example, printProblem } from "../output.js";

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
        throw new UserError(
          'This command is for OpenTofu to run. "credhub-tf encryption-config" prints the block that does so.',
        );
      process.stdout.write(`${protocolHeader}\n`);
      setTimeout(() => {
        printProblem(
          `Cannot get the state key. The store did not answer within ${deadlineSeconds} s. ` +
            'Check it with "credhub-tf doctor".',
        );
        process.exit(1);
      }, deadlineSeconds * 1000).unref();

      const stored = parseRequest((await readInput("-", 2 ** 20)).toString());
      const keys = await withKeyring(options, (keyring) =>
        answerRequest(keyring, stored, { currentOnly: options.currentOnly === true }),
      );
      process.stdout.write(`${keys}\n`);
    });
}
