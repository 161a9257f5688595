import { keyNames, type OwnedKeys, sharedKeys } from "../../secrets/owned-keys.js";
import type { Connection } from "../session.js";
import { heldTwice } from "./messages.js";

/** Undefined stands for the whole secret. */
type HeldKeys = string[] | undefined;

/** For each secret, a run remembers the keys of every resource that it has planned. */
const holdersByRun = new WeakMap<Connection, Map<string, HeldKeys[]>>();

/** Two resources of one run may not write the same key. Call this once for each, or it would clash with itself. */
export function holdAlone(name: string, owned: OwnedKeys | undefined, connection: Connection): void {
  const secrets = holdersByRun.get(connection) ?? new Map<string, HeldKeys[]>();
  holdersByRun.set(connection, secrets);
  const nameKey = connection.store.rules.nameKey(name);
  const keys = owned && keyNames(owned);
  const others = secrets.get(nameKey) ?? [];
  secrets.set(nameKey, [...others, keys]);
  for (const other of others) {
    // The holder of a whole secret contests every key of the other resource.
    const contested = keys && other ? sharedKeys(keys, other) : (keys ?? other ?? []);
    if (contested.length > 0) throw heldTwice(name, contested, !keys || !other);
  }
}
