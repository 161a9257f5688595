import { type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { isReservedName, nextNameOf } from "../../secrets/reserved-names.js";
import { orForbidden, orMissing } from "../errors.js";
import { copyOf } from "../linked-copy.js";
import type { Store } from "../store.js";
import { changedSinceRead } from "../trash/errors.js";
import type { Trash, TrashContents } from "../trash/trash.js";
import { isUpToDate, readStages, stagingRecordFor, underRealName } from "./stages.js";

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

/** What the trash holds under a secret's sibling, unless that is hidden from this identity. */
export async function inspectSibling({ trash, rules }: Store, name: string) {
  const next = nextNameOf(name);
  if (isReservedName(name) || rules.nameFault(next)) return null;
  return orForbidden(trash.inspect(next));
}

/** A restored version may have a new id, and whatever was pending over the old one must then be staged again. */
async function keepPending(store: Store, staged: SecretVersion, formerId: string, published: SecretVersion) {
  if (formerId === published.id || staged.records?.stagedOver !== stagingRecordFor({ id: formerId })) return;
  const records = { ...staged.records, stagedOver: stagingRecordFor(published) };
  const { copy } = await copyOf(store, staged);
  await store.write(staged.name, copy, { replaces: staged.id, metadata: staged.metadata, records });
}

/** A trash in which a secret's staged versions come back, or are purged, along with it. */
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

  /** What the trash holds of a secret, if that is its staged versions alone. */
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
      if (sibling && !(await trash.inspect(name))) {
        const staged = await trash.restore(next, options);
        return (await orMissing(store.read(name))) ?? underRealName(staged);
      }
      if (!sibling || sibling.state === "superseded" || options?.overwrite) return trash.restore(name, options);
      const formerId = await trash.formerId?.(name);
      const restored = await trash.restore(name, options);
      await keepPending(store, await trash.restore(next), formerId ?? restored.id, restored);
      return restored;
    },

    async purge(name) {
      const sibling = await inspectSibling(store, name);
      await trash.purge(name);
      if (sibling) await trash.purge(nextNameOf(name));
    },
  };
}
