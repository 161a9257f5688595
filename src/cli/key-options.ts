import { type Command, InvalidArgumentError } from "commander";
import type { KeyChoice, Keyring, KeyringChoice } from "../encryption/keyring.js";
import type { ConfigurationOptions } from "../hosts/encryption-config.js";
import { withStore } from "../stores/with-store.js";
import { CommandError } from "./errors.js";

export interface KeyOptions {
  name?: string | undefined;
  transit?: string | undefined;
  readName?: string[] | undefined;
  readTransit?: string[] | undefined;
  restored?: boolean | undefined;
}

export type MigrationOptions = Omit<ConfigurationOptions, "command">;

export const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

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

export const hasKey = ({ name, transit }: KeyOptions) => name !== undefined || transit !== undefined;

function keyringChoice({
  name,
  transit,
  readName = [],
  readTransit = [],
  restored = false,
}: KeyOptions): KeyringChoice {
  const choices = (kind: KeyChoice["kind"], names: (string | undefined)[]) =>
    names.flatMap((one) => (one ? [{ kind, name: one }] : []));
  const [primary, second] = [...choices("name", [name]), ...choices("transit", [transit])];
  if (!primary || second) throw new CommandError("Name the state key with either --name or --transit.");
  return { primary, readable: [...choices("name", readName), ...choices("transit", readTransit)], restored };
}

/** This very program, by absolute paths, since OpenTofu may run it from anywhere. */
const ownProgram = () => [
  process.execPath,
  ...process.argv.slice(1, 2).filter((script) => script !== process.execPath),
];

/** Credentials are never part of it: the key provider finds them in its environment. */
export function keyProviderCommand(options: KeyOptions, program = ownProgram()): string[] {
  const { primary, readable, restored } = keyringChoice(options);
  const extra = readable.flatMap(({ kind, name }) => [`--read-${kind}`, name]);
  return [...program, "key-provider", `--${primary.kind}`, primary.name, ...extra, ...(restored ? ["--restored"] : [])];
}

/** Opens the keys under the state's identity, for the length of `work`. */
export async function withKeyring<T>(options: KeyOptions, work: (keyring: Keyring) => Promise<T>): Promise<T> {
  const choice = keyringChoice(options);
  const [{ Keyring }, { stateEnvironment }] = await Promise.all([
    import("../encryption/keyring.js"),
    import("../encryption/identity.js"),
  ]);
  return withStore((store) => work(new Keyring(store, choice)), stateEnvironment(process.env));
}
