import type { SecretVersion } from "../../secrets/credential.js";
import { keyNames, type OwnedKeys, parseOwner } from "../../secrets/owned-keys.js";
import type { WriteNote } from "../../secrets/records.js";

/** A note with its owner parsed. A repair has no owner, and so no keys. */
export interface FoundNote extends WriteNote {
  owned: OwnedKeys | undefined;
  keys: string[];
}

export function parseNote(note: WriteNote): FoundNote {
  const owned = parseOwner(note.owner ?? "")?.owned;
  return { ...note, owned, keys: owned ? keyNames(owned) : [] };
}

/** A script that writes back all that it read copies the note too, which then says nothing of the new version. */
export function ownNoteOf(version: SecretVersion, before: SecretVersion | undefined): FoundNote | undefined {
  const [note, earlier] = [version.records?.merge, before?.records?.merge];
  const isCopied = note?.owner === earlier?.owner && note?.base === earlier?.base;
  return note && !isCopied ? parseNote(note) : undefined;
}
