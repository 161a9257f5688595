import { type Command, InvalidArgumentError } from "commander";
import { repeated } from "./arguments.js";

function keyName(text: string): string {
  if (!text.trim() || /\p{Cc}/u.test(text.trim()))
    throw new InvalidArgumentError("A key's name cannot be empty, or hold control characters.");
  return text.trim();
}

const keyNames = (value: string, earlier?: string[]) => repeated(keyName(value), earlier);

export function withKeyName(command: Command): Command {
  return command
    .option("--name <name>", "the secret that holds the state key", keyName)
    .option("--transit <mount/key>", "a Vault transit key instead", keyName);
}

export function withKeyOptions(command: Command): Command {
  return withKeyName(command)
    .option("--read-name <name>", "another key that may decrypt (repeatable)", keyNames)
    .option("--read-transit <mount/key>", "another transit key that may decrypt (repeatable)", keyNames)
    .option("--restored", "the key was restored from a backup: find its version by value, not by id");
}

export function withMigrationOptions(command: Command): Command {
  return withKeyOptions(command)
    .option("--from-plaintext", "also read plaintext state, to encrypt it")
    .option("--from-pbkdf2 <block>", 'also read state under the module\'s key_provider "pbkdf2" block of this name')
    .option("--to-plaintext", "write plaintext, to stop encrypting")
    .option("--remote-state", "decrypt terraform_remote_state sources too")
    .option(
      "--plaintext-remote-state <name>",
      "a terraform_remote_state source that is not encrypted (repeatable)",
      repeated,
    );
}

export function withWorkspace(command: Command): Command {
  return command.option("--workspace <name>", "the workspace, at an s3:// or postgres:// address (or TF_WORKSPACE)");
}
