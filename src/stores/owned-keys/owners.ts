import { withLeadingSlash } from "../../secrets/credential.js";
import { describeKeys, type OwnedKeys } from "../../secrets/owned-keys.js";
import { ownerOfNext } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { orUnreadable, StoreError } from "../errors.js";
import type { Store } from "../store.js";
import { timelineFrom } from "./timeline.js";
import type { FoundNote } from "./write-notes.js";

export type Owner = FoundNote & { owned: OwnedKeys };

async function notesOn(store: Store, name: string): Promise<FoundNote[]> {
  const head = store.rules.nameFault(name) ? null : await orUnreadable(store.read(name));
  if (!head || (store.rules.fixesType && head.type !== "json")) return [];
  return (await timelineFrom(store, head)).notes();
}

/** An owner is known by the last note that it left on any of these maps. A map named earlier takes precedence. */
export async function ownersOf(store: Store, ...names: string[]): Promise<Owner[]> {
  const notes = (await Promise.all(names.map((name) => notesOn(store, name)))).flat();
  const claimed = new Set<string>();
  return notes.flatMap(({ owned, ...note }) => {
    // A later owner of any of these keys has taken this one's place.
    if (!owned || note.keys.some((key) => claimed.has(key))) return [];
    for (const key of note.keys) claimed.add(key);
    return [{ ...note, owned }];
  });
}

/**
 * A map or its staged copy may not be replaced while resources own keys of it. A view of keys always passes, because it
 * replaces no map.
 */
export async function requireNoOwners(store: Store, names: [string, ...string[]], advice: string): Promise<void> {
  if (store.owned) return;
  // Each name is asked alone, because keys that were removed under one may still be held under the other.
  const owners = (await Promise.all(names.map((name) => ownersOf(store, name)))).flat();
  const keys = new Set(owners.flatMap((owner) => (owner.removed ? [] : owner.keys)));
  if (keys.size === 0) return;
  const map = withLeadingSlash(ownerOfNext(names[0]) ?? names[0]);
  throw new StoreError(
    "refused",
    `Resources own ${describeKeys([...keys].sort())} of ${quoted(map)}, so nothing was written. ${advice}`,
  );
}
