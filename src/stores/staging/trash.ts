import { withLeadingSlash } from "../../secrets/credential.js";
import { isReservedName, nextNameOf } from "../../secrets/reserved-names.js";
import { hasCode, orMissing } from "../errors.js";
import type { Store } from "../store.js";
import { changedSinceRead } from "../trash/errors.js";
import type { Trash } from "../trash/trash.js";
import { isUpToDate, readStages, underRealName } from "./stages.js";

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

/** A trash in which a secret's staged versions come back, or are purged, along with it. */
export function withStagedTrash({ trash, rules, read }: Store): Trash {
  /** The sibling's name and what the trash holds under it, unless that is nothing, or hidden from this identity. */
  async function siblingOf(name: string) {
    const next = nextNameOf(name);
    if (isReservedName(name) || rules.nameFault(next)) return null;
    const contents = await trash.inspect(next).catch((error: unknown) => {
      if (!hasCode(error, "forbidden")) throw error;
    });
    return contents ? { next, contents } : null;
  }

  /** The sibling stands for a secret that was trashed before its first version was published. */
  async function unpublished(name: string) {
    const sibling = await siblingOf(name);
    const isAlone = sibling && sibling.contents.state !== "superseded" && !(await orMissing(read(name)));
    return isAlone && !(await trash.inspect(name)) ? sibling : null;
  }

  return {
    ...trash,
    inspect: async (name) => (await trash.inspect(name)) ?? (await unpublished(name))?.contents ?? null,
    restoreAs: async (name, otherName) => trash.restoreAs((await unpublished(name))?.next ?? name, otherName),
    awaitingRestore: async (name) => trash.awaitingRestore((await unpublished(name))?.next ?? name),

    async restore(name, options) {
      const alone = await unpublished(name);
      if (alone) return underRealName(await trash.restore(alone.next));
      const restored = await trash.restore(name, options);
      const sibling = options?.overwrite ? null : await siblingOf(name);
      if (sibling && sibling.contents.state !== "superseded") await trash.restore(sibling.next);
      return restored;
    },

    async purge(name) {
      const sibling = await siblingOf(name);
      await trash.purge(name);
      if (sibling) await trash.purge(sibling.next);
    },
  };
}
