import { isDeepStrictEqual } from "node:util";
import { orMissing } from "../../stores/errors.js";
import type { Store } from "../../stores/store.js";
import type { Connection } from "../session.js";

// An owner of keys writes a version of the whole map, which the plan of the map's placeholder could not show.

/** Owners of keys write through this store, so that the run can tell their versions from anyone else's. */
export function recordingWrites({ store, ledger }: Connection): Store {
  return {
    ...store,
    async write(name, credential, options) {
      const written = await store.write(name, credential, options);
      if (options.replaces !== null) ledger.recordMerge(options.replaces, written.id);
      return written;
    },
  };
}

/** A planned id is followed forward through this run's own writes, but never past a version that another wrote. */
export async function afterOwnWrites({ store, ledger }: Connection, name: string, planned: string | null) {
  const own = planned === null ? [] : ledger.mergesSince(planned);
  const [newest] = own;
  if (newest === undefined) return planned;
  if (store.rules.numbering) return newest;
  // Without check-and-set, a write may have landed on a version that it never saw, which only the history shows.
  const history = await orMissing(store.history(name, own.length + 1));
  const ids = history?.map(({ id }) => id);
  return isDeepStrictEqual(ids, [...own, planned]) ? newest : planned;
}
