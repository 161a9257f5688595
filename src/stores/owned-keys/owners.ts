import type { OwnedKeys } from "../../secrets/owned-keys.js";
import { orUnreadable } from "../errors.js";
import type { Store } from "../store.js";
import { timelineFrom } from "./timeline.js";
import type { FoundNote } from "./write-notes.js";

export type Owner = FoundNote & { owned: OwnedKeys };

async function notesOn(store: Store, name: string): Promise<FoundNote[]> {
  const head = store.rules.nameFault(name) ? null : await orUnreadable(store.read(name));
  if (!head || (store.rules.fixesType && head.type !== "json")) return [];
  return (await timelineFrom(store, head)).notes();
}

/** The last note of each owner that has left one on any of these maps. An earlier map's notes come first. */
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
