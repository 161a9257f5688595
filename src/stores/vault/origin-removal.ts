import { isBookkeepingName, originTableNameOf } from "../../secrets/reserved-names.js";
import { orForbidden, orMissing, orUnreadable } from "../errors.js";
import type { Store } from "../store.js";

/**
 * The table that owners of keys keep beside a map is deleted once the map is gone. A guess can be checked against the
 * digests in that table, so it must not outlive the values. An identity that may not delete the table leaves it.
 */
export async function removeOriginTable(store: Pick<Store, "read" | "delete" | "rules">, name: string): Promise<void> {
  if (isBookkeepingName(name) || store.rules.nameFault(originTableNameOf(name))) return;
  const table = await orUnreadable(store.read(originTableNameOf(name)));
  if (table && !(await orMissing(store.read(name)))) await orForbidden(store.delete(table.name));
}
