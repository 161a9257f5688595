import { trashNameOf } from "../../secrets/reserved-names.js";
import { discard } from "./discard.js";
import { restoreUnfinished } from "./errors.js";
import { contentsOf, restore, restoreAs } from "./restore.js";
import { type CopyingStore, observe, requireOwnTrash } from "./situation.js";
import type { Trash } from "./trash.js";

/**
 * A store that can only delete for good keeps its trash as copies. `<name>.credhub-tf-trash` is a log that is only ever
 * added to, or deleted whole, so each step can tell from the store alone how far an earlier run came.
 */
export function trashByCopying(store: CopyingStore): Trash {
  const inspect = async (name: string) => contentsOf(await observe(store, name));
  return {
    inspect,
    discard: (name, newest) => discard(store, name, newest),
    restore: (name, { overwrite = false } = {}) => restore(store, name, overwrite),
    restoreAs: (name, otherName) => restoreAs(store, name, otherName),
    formerId: async (name) => (await observe(store, name)).trashed.at(-1)?.source,

    async awaitingRestore(name) {
      const contents = await inspect(name);
      return contents?.type && contents.state !== "superseded" ? { type: contents.type } : null;
    },

    async purge(name) {
      const situation = await observe(store, name);
      requireOwnTrash(situation);
      if (contentsOf(situation)?.state === "restoring") throw restoreUnfinished(situation.name);
      await store.delete(trashNameOf(situation.name));
    },
  };
}
