import type { SecretVersion } from "../../secrets/credential.js";
import { hasCode, orMissing } from "../errors.js";
import type { Store } from "../store.js";
import { isOriginOf, numberOf, readTable } from "./origin-table.js";
import { memberOf } from "./projection.js";
import { type FoundNote, ownNoteOf, parseNote } from "./write-notes.js";

/** An origin is a version of the whole map, which the store may no longer have. A later version has a higher rank. */
export interface Origin {
  id: string;
  createdAt: string;
  rank: number;
  /** A note comes from the owner that wrote this version, or from an owner that took over keys which a person wrote. */
  notes: FoundNote[];
}

/** A moment is a version that is still readable. */
export interface Moment extends Origin {
  version: SecretVersion;
}

/** A timeline goes back through the readable versions of a map, and fetches them only as far as they are asked for. */
export interface Timeline {
  /** Index 0 is the version that the timeline starts from. An index beyond the oldest readable one gives undefined. */
  at(index: number): Promise<Moment | undefined>;
  /**
   * The table of origins may say where a key got the value that it has at `index`. Its answer is given only if no
   * readable version can say better.
   */
  recordedOrigin(index: number, key: string): Promise<Origin | undefined>;
  /** The answer is true if `index` is the oldest readable version, and the store has pruned earlier ones. */
  isPrunedBefore(index: number): Promise<boolean>;
  /** The notes are what owners have said of their writes, newest first. */
  notes(): Promise<FoundNote[]>;
}

export async function timelineFrom(store: Store, start: SecretVersion): Promise<Timeline> {
  return store.rules.numbering ? numberedTimeline(store, start) : listedTimeline(store, start);
}

/** Versions are read by counting down, because that needs only the grant to read the secret. Its history needs more. */
async function numberedTimeline(store: Store, start: SecretVersion): Promise<Timeline> {
  const table = await readTable(store, start.name);
  const originOf = ({ id, createdAt }: { id: string; createdAt: string }): Origin => {
    const notes = table.writes.filter((write) => write.id === id).map(({ note }) => parseNote(note));
    return { id, createdAt, rank: numberOf(store, id), notes };
  };
  const moments: Moment[] = [{ ...originOf(start), version: start }];
  let next = numberOf(store, start.id) - 1;
  let isPruned = false;

  async function at(index: number): Promise<Moment | undefined> {
    while (index >= moments.length && next > 0 && !isPruned) {
      try {
        const version = await store.readVersion(String(next--), start.name);
        moments.push({ ...originOf(version), version });
      } catch (error) {
        // A version in the trash is not found, and belongs to an earlier secret of this name.
        if (hasCode(error, "not_found")) next = 0;
        else if (hasCode(error, "pruned")) isPruned = true;
        else if (!hasCode(error, "deleted", "destroyed")) throw error;
      }
    }
    return moments[index];
  }

  return {
    at,
    async recordedOrigin(index, key) {
      const moment = await at(index);
      const member = moment && memberOf(moment.version, key);
      if (!moment || member === undefined) return undefined;
      const entry = table.origins.find((origin) => origin.key === key && numberOf(store, origin.id) <= moment.rank);
      if (!entry || !isOriginOf(entry, member)) return undefined;
      // After the last version that the table covers, the key may have changed and changed back.
      const isConclusive = moment.rank <= numberOf(store, table.through) || !(await at(index + 1));
      return isConclusive ? originOf(entry) : undefined;
    },
    isPrunedBefore: async (index) => !(await at(index + 1)) && isPruned,
    notes: async () => table.writes.map(({ note }) => parseNote(note)),
  };
}

const firstPage = 8;

/** A store that prunes nothing sends whole versions with its history, and each has its own records. */
function listedTimeline(store: Store, start: SecretVersion): Timeline {
  let versions = [start];
  let limit = 0;
  let isComplete = false;

  async function readMore(): Promise<void> {
    limit = limit ? limit * 8 : firstPage;
    const entries = (await orMissing(store.history(start.name, limit))) ?? [];
    const place = entries.findIndex(({ id }) => id === start.id);
    if (place >= 0) versions = entries.slice(place).flatMap(({ version }) => version ?? []);
    isComplete = entries.length < limit;
  }

  return {
    async at(index) {
      while (index + 1 >= versions.length && !isComplete) await readMore();
      const version = versions[index];
      if (!version) return undefined;
      const { id, createdAt } = version;
      const note = ownNoteOf(version, versions[index + 1]);
      return { id, createdAt, rank: -index, notes: note ? [note] : [], version };
    },
    recordedOrigin: async () => undefined,
    isPrunedBefore: async () => false,
    async notes() {
      while (!isComplete) await readMore();
      return versions.flatMap((version, index) => ownNoteOf(version, versions[index + 1]) ?? []);
    },
  };
}
