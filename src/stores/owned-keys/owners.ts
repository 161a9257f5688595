import type { SecretVersion } from "../../secrets/credential.js";
import type { OwnedKeys } from "../../secrets/owned-keys.js";
import { orMissing } from "../errors.js";
import type { Store } from "../store.js";
import { timelineFrom } from "./timeline.js";
import type { FoundNote } from "./write-notes.js";

export type Owner = FoundNote & { owned: OwnedKeys };

/** The last note of each owner that has left one on a map, newest first. */
export async function ownersOf(store: Store, head: SecretVersion): Promise<Owner[]> {
  if (store.rules.fixesType && head.type !== "json") return [];
  const notes = await (await timelineFrom(store, head)).notes();
  const claimed = new Set<string>();
  return notes.flatMap(({ owned, ...note }) => {
    // A later owner of any of these keys has taken this one's place.
    if (!owned || note.keys.some((key) => claimed.has(key))) return [];
    for (const key of note.keys) claimed.add(key);
    return [{ ...note, owned }];
  });
}

/** The keys that a person means by naming some: all those of their owner, since a key pair only changes as a whole. */
export async function keysMeantBy(store: Store, name: string, keys: string[]): Promise<OwnedKeys> {
  const head = await orMissing(store.read(name));
  const owner = head && (await ownersOf(store, head)).find((note) => keys.every((key) => note.keys.includes(key)));
  if (owner) return owner.owned;
  const [key] = keys;
  if (key !== undefined && keys.length === 1) return { type: "value", key };
  return { type: "json", fields: Object.fromEntries(keys.map((each) => [each, each])) };
}
