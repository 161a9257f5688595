import { readEach } from "../../stores/bulk.js";
import { hasCode } from "../../stores/errors.js";
import { withStagedTrash } from "../../stores/staging/trash.js";
import type { Store } from "../../stores/store.js";
import type { TrashContents } from "../../stores/trash/trash.js";

export interface TrashRow {
  name: string;
  /** A row for only some keys of a map spells those keys as an import id does. */
  keys?: string;
  state: TrashContents["state"];
  versions: number;
  /** The type is null where the store does not show the type of what it has deleted. */
  type: string | null;
}

/** The rows are sorted by name. A candidate with nothing in the trash gets none. */
export async function surveyTrash(store: Store, candidates: string[]): Promise<TrashRow[]> {
  const names = new Map(
    candidates.filter((name) => !store.rules.nameFault(name)).map((name) => [store.rules.nameKey(name), name]),
  );
  const rows = await readEach([...names.values()].sort(), async (name) => {
    const contents = await withStagedTrash(store)
      .inspect(name)
      .catch((error: unknown) => {
        // The survey of live secrets reports a name that may not be read. A mount is no secret, and has no trash.
        if (!hasCode(error, "forbidden", "not_found")) throw error;
      });
    return contents ? [{ name, ...contents, type: contents.type ?? null }] : [];
  });
  return rows.flat();
}
