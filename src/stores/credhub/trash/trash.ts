import { restoreUnfinished, type Trash } from "../../trash.js";
import { discard } from "./discard.js";
import { type CopyingStore, readLog, requireOwnTrash } from "./log.js";
import { contentsOf, restore, restoreAs } from "./restore.js";

export function trashByCopying(store: CopyingStore): Trash {
  return {
    mayLieBelow: () => false,
    inspect: async (name) => contentsOf(await readLog(store, name)),
    discard: (name, newest, revoked = []) => discard(store, name, newest, new Set(revoked)),
    restore: (name, { overwrite = false } = {}) => restore(store, name, overwrite),
    restoreAs: (name, otherName) => restoreAs(store, name, otherName),

    async purge(name) {
      const log = await readLog(store, name);
      requireOwnTrash(log);
      if (contentsOf(log)?.state === "restoring") throw restoreUnfinished(log.name);
      await store.delete(log.trashName);
    },
  };
}
