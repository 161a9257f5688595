import { InvalidArgumentError, Option } from "commander";
import type { KeysRequest } from "../managed/requests.js";
import type { ManagedSecret } from "../managed/secret.js";
import { keyFault, parseGivenKeys } from "../secrets/owned-keys.js";
import { withStore } from "../stores/with-store.js";

function requireFirst(earlier: unknown): void {
  if (earlier) throw new InvalidArgumentError("Give it once, and run the command again for other keys.");
}

function parseKey(key: string, earlier: unknown): string {
  requireFirst(earlier);
  const fault = keyFault(key);
  if (fault) throw new InvalidArgumentError(fault);
  return key;
}

function parseKeys(text: string, earlier: unknown): Record<string, string> {
  requireFirst(earlier);
  const given = parseGivenKeys(text);
  if (given && "fields" in given) return given.fields;
  if (given) throw new InvalidArgumentError("It names no field. For one key that holds the whole value, use --key.");
  throw new InvalidArgumentError(
    "Give each field its own key, as FIELD=KEY with commas between them: certificate=tls.crt,private_key=tls.key.",
  );
}

export const keyOption = () =>
  new Option("--key <key>", "only this key of a map, with any others that its resource owns").argParser(parseKey);

export const keysOption = () =>
  new Option("--keys <field=key,...>", "only these keys of a map, as in a resource's keys")
    .argParser(parseKeys)
    .conflicts("key");

export const wholeOption = (effect = "replace the whole map") =>
  new Option("--whole", `${effect}, even if resources own some of its keys`).conflicts(["key", "keys"]);

/** Runs `work` on the secret that a command names. */
export function withSecret<T>(given: string, options: KeysRequest, work: (secret: ManagedSecret) => Promise<T>) {
  return withStore(async (store) => {
    const { secretNamed } = await import("../managed/requests.js");
    return work(await secretNamed(store, given, options));
  });
}

/** Like `withSecret`, for work that would overwrite the owners' keys if it were done on their whole map. */
export function withSecretToReplace<T>(
  given: string,
  options: KeysRequest,
  work: (secret: ManagedSecret) => Promise<T>,
) {
  return withSecret(given, options, async (secret) => {
    const { requireNoOwners } = await import("../managed/requests.js");
    await requireNoOwners(secret, options, "Choose one with --key, or add --whole to replace them all.");
    return work(secret);
  });
}
