import { InvalidArgumentError, Option } from "commander";
import { keyFault, parseGivenKeys } from "../secrets/owned-keys.js";
import type { KeysRequest, ReplaceRequest } from "../stores/owned-keys/requests.js";
import type { Store } from "../stores/store.js";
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

export const wholeOption = () =>
  new Option("--whole", "replace the whole map, even if resources own some of its keys").conflicts(["key", "keys"]);

type Work<T> = (store: Store, name: string) => Promise<T>;

const loadRequests = () => import("../stores/owned-keys/requests.js");

/** People paste a name as `status` prints it, with its keys after a "#". */
async function resolve(store: Store, given: string, options: ReplaceRequest) {
  const asGiven = { name: given, request: options };
  if (options.key || options.keys || options.whole) return asGiven;
  const { name, placement } = await (await loadRequests()).splitKeysFromName(given, store);
  if (!placement) return asGiven;
  return { name, request: "key" in placement ? { key: placement.key } : { keys: placement.fields } };
}

/** Runs `work` on the keys that the command names, or else on whole secrets. */
export function withKeysOf<T>(given: string, options: KeysRequest, work: Work<T>) {
  return withStore(async (store) => {
    const { viewOfRequest } = await loadRequests();
    const { name, request } = await resolve(store, given, options);
    return work(await viewOfRequest(store, name, request, console.error), name);
  });
}

/** Like `withKeysOf`, for work that would overwrite the owners' keys if it were done on their whole map. */
export function withKeysToReplace<T>(given: string, options: ReplaceRequest, work: Work<T>) {
  return withStore(async (store) => {
    const { viewToReplace } = await loadRequests();
    const { name, request } = await resolve(store, given, options);
    const advice = "Choose one with --key, or add --whole to replace them all.";
    return work(await viewToReplace(store, name, request, { warn: console.error, advice }), name);
  });
}
