import type { SecretVersion } from "../../secrets/credential.js";
import { conflict } from "../../stores/errors.js";
import type { Store } from "../../stores/store.js";
import { untilWritten } from "../record.js";
import { mergeRecords, ownNoteOf } from "./owners.js";
import { asCredential, isSameMember, type Members, membersOf } from "./projection.js";

// A store without check-and-set lets a write land on a version that its writer never saw, and so undo that version's
// changes. Every version is still in the history, so each writer looks there afterwards and puts back what is missing.

interface Race {
  /** The race began after this version. The start is null if the secret itself began with the race. */
  start: string | null;
  /** The versions of the race come newest first, and the start follows them. */
  versions: SecretVersion[];
}

/**
 * A race reaches back to `base`, and further to the base of each write since, because a write that undid a repair must
 * know about the versions that the repair covered.
 */
async function raceSince(store: Store, name: string, base: string | null): Promise<Race> {
  for (let limit = 4; ; limit *= 8) {
    const all = (await store.history(name, limit)).flatMap(({ version }) => version ?? []);
    const placeOf = (id: string | null) => {
      const place = all.findIndex((version) => version.id === id);
      return place < 0 ? all.length : place;
    };
    let end = placeOf(base);
    for (const [place, version] of all.entries()) {
      const noted = place < end ? ownNoteOf(version, all[place + 1])?.base : undefined;
      if (noted !== undefined) end = Math.max(end, placeOf(noted));
    }
    if (end < all.length || all.length < limit) return { start: all[end]?.id ?? null, versions: all.slice(0, end + 1) };
  }
}

/**
 * Each key gets the last value that anyone meant it to have. An owner's note says which keys it meant. A person is
 * taken to mean the keys that differ from the version before.
 */
function intendedChanges({ start, versions }: Race): Members {
  const changes: Members = new Map();
  for (const [place, version] of [...versions.entries()].reverse()) {
    if (version.id === start) continue;
    const before = versions[place + 1];
    const [had, has] = [before ? membersOf(before) : new Map(), membersOf(version)];
    const differing = [...had.keys(), ...has.keys()].filter((key) => !isSameMember(had.get(key), has.get(key)));
    for (const key of ownNoteOf(version, before)?.keys ?? differing) changes.set(key, has.get(key));
  }
  return changes;
}

/**
 * After a write that was merged into `base`, the map is written again until it holds every change since `base`. The
 * result says whether anyone else has written.
 */
export function repairRace(store: Store, name: string, base: string | null): Promise<boolean> {
  return untilWritten(name, async () => {
    const race = await raceSince(store, name, base);
    const [head] = race.versions;
    const changes = intendedChanges(race);
    if (!head || [...changes].every(([key, member]) => isSameMember(membersOf(head).get(key), member)))
      return race.versions.filter(({ id }) => id !== base).length > 1;
    const options = { replaces: head.id, metadata: head.metadata, records: mergeRecords(race.start) };
    await store.write(name, asCredential(new Map([...membersOf(head), ...changes])), options);
    // A repair can undo a write too, so it is checked like one that met a conflict.
    throw conflict(name, head.id);
  });
}
