import { randomUUID } from "node:crypto";
import type { SecretVersion } from "../../secrets/credential.js";
import { keyNames, type OwnedKeys, parseOwner } from "../../secrets/owned-keys.js";
import type { VersionRecords, WriteNote } from "../../secrets/records.js";

/** A repair has no owner, so its note has no keys. */
export interface FoundNote extends WriteNote {
  owned: OwnedKeys | undefined;
  keys: string[];
}

export function parseNote(note: WriteNote): FoundNote {
  const owned = parseOwner(note.owner ?? "")?.owned;
  return { ...note, owned, keys: owned ? keyNames(owned) : [] };
}

/** In a store without check-and-set, each write records the `base` that it was merged into, so a race can be traced. */
export const mergeRecords = (base: string | null, note: WriteNote = {}): VersionRecords => ({
  merge: { ...note, base, nonce: randomUUID() },
});

/** A script that writes back all that it read copies the note too, which then says nothing of the new version. */
export function ownNoteOf(version: SecretVersion, before: SecretVersion | undefined): FoundNote | undefined {
  const [note, earlier] = [version.records?.merge, before?.records?.merge];
  const isCopied = note?.owner === earlier?.owner && note?.base === earlier?.base && note?.nonce === earlier?.nonce;
  return note && !isCopied ? parseNote(note) : undefined;
}
