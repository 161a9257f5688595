import { keyNames, type OwnedKeys, sharedKeys } from "../../secrets/owned-keys.js";
import type { Connection } from "../session.js";
import { heldTwice } from "./messages.js";

/** By secret, the keys of each resource that the run has planned. Undefined stands for the whole secret. */
const holdersByRun = new WeakMap<Connection, Map<string, (string[] | undefined)[]>>();

/** Refuses a resource that would write a key which another resource of this run writes. Call it once for each. */
export function holdAlone(name: string, owned: OwnedKeys | undefined, connection: Connection): void {
  const secrets = holdersByRun.get(connection) ?? new Map<string, (string[] | undefined)[]>();
  const nameKey = connection.store.rules.nameKey(name);
  const [keys, others] = [owned && keyNames(owned), secrets.get(nameKey) ?? []];
  holdersByRun.set(connection, secrets.set(nameKey, [...others, keys]));
  for (const other of others) {
    const contested = keys && other ? sharedKeys(keys, other) : (keys ?? other ?? []);
    if (contested.length > 0) throw heldTwice(name, contested, !(keys && other));
  }
}
