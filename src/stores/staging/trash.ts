import { type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { isReservedName, nextNameOf } from "../../secrets/reserved-names.js";
import { hasCode, orForbidden, orMissing } from "../errors.js";
import { copyOf } from "../linked-copy.js";
import type { Store } from "../store.js";
import { changedSinceRead } from "../trash/errors.js";
import type { Trash, TrashContents } from "../trash/trash.js";
import { isUpToDate, readStages, readVisibleStages, stagingRecordFor, underRealName } from "./stages.js";

export async function discardSibling(store: Store, name: string): Promise<void> {
  const newest = await orMissing(store.read(nextNameOf(name)));
  if (newest) await store.trash.discard(newest.name, newest.id);
}

/** The sibling goes first, because nothing would lead back to it once the secret was gone. */
export async function discardStaged(store: Store, name: string, newest: string): Promise<void> {
  const stages = await readStages(store, name);
  const { published, pending } = stages;
  if ((published || pending) && !isUpToDate(stages, newest)) throw changedSinceRead(withLeadingSlash(name));
  await discardSibling(store, name);
  if (published) await store.trash.discard(name, published.id);
}

/** A sibling's trash counts as empty if it is hidden from this identity, whose grants may cover one name alone. */
export async function inspectSibling({ trash, rules }: Store, name: string) {
  const next = nextNameOf(name);
  if (isReservedName(name) || rules.nameFault(next)) return null;
  return orForbidden(trash.inspect(next));
}

/** A restored version may have a new id, and whatever was pending over the old one must then be staged again. */
async function keepPending(store: Store, formerId: string, published: SecretVersion) {
  const staged = await orMissing(store.read(nextNameOf(published.name)));
  if (formerId === published.id || staged?.records?.stagedOver !== stagingRecordFor({ id: formerId })) return;
  const records = { ...staged.records, stagedOver: stagingRecordFor(published) };
  const { copy } = await copyOf(store, staged);
  await store.write(staged.name, copy, { replaces: staged.id, metadata: staged.metadata, records });
}

/** Only a restore can tell a name that is in use from one that holds its own interrupted work, so it is simply tried. */
function unlessInUse(restoring: Promise<SecretVersion>): Promise<SecretVersion | null> {
  return restoring.catch((error: unknown) => {
    if (hasCode(error, "conflict")) return null;
    throw error;
  });
}

/** In this trash, a secret's staged versions come back, or are purged, along with it. */
export function withStagedTrash(store: Store): Trash {
  const { trash } = store;

  /**
   * Staged versions that are alone in the trash stand for their secret if it was trashed before it was ever published.
   * Otherwise they have the state `staged`.
   */
  async function standingAlone(name: string, sibling: TrashContents): Promise<TrashContents> {
    const isUnpublished = sibling.state !== "superseded" && !(await orMissing(store.read(name)));
    return isUnpublished ? sibling : { ...sibling, state: "staged" };
  }

  /** The result is null unless the trash holds a secret's staged versions and nothing else of it. */
  async function stagedAlone(name: string) {
    const sibling = await inspectSibling(store, name);
    return sibling && !(await trash.inspect(name)) ? standingAlone(name, sibling) : null;
  }

  return {
    ...trash,

    async inspect(name) {
      const own = await trash.inspect(name);
      if (own) return own;
      const sibling = await inspectSibling(store, name);
      return sibling && standingAlone(name, sibling);
    },

    restoreAs: async (name, otherName) =>
      trash.restoreAs((await stagedAlone(name)) ? nextNameOf(name) : name, otherName),

    async awaitingRestore(name) {
      const alone = await stagedAlone(name);
      return trash.awaitingRestore(alone && alone.state !== "staged" ? nextNameOf(name) : name);
    },

    async restore(name, options) {
      const next = nextNameOf(name);
      const sibling = await inspectSibling(store, name);
      if (!sibling && !(await readVisibleStages(store, name)).staged) return trash.restore(name, options);
      const own = await trash.inspect(name);
      if (sibling && !own) {
        const staged = await trash.restore(next, options);
        return (await orMissing(store.read(name))) ?? underRealName(staged);
      }
      const formerId = await trash.formerId?.(name);
      if (formerId === undefined) {
        const restored = await trash.restore(name, options);
        if (sibling && own?.state !== "superseded") await unlessInUse(trash.restore(next));
        return restored;
      }
      // The secret is first copied back, and its trash is emptied last, because after an interruption only that trash
      // knows the former id.
      const published = await unlessInUse(trash.restoreAs(name, name));
      if (published && sibling) await unlessInUse(trash.restore(next));
      if (published) await keepPending(store, formerId, published);
      return trash.restore(name, options);
    },

    async purge(name) {
      const sibling = await inspectSibling(store, name);
      await trash.purge(name);
      if (sibling) await trash.purge(nextNameOf(name));
    },
  };
}
