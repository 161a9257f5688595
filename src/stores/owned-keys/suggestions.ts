import { nextNameOf } from "../../secrets/reserved-names.js";
import { readEach } from "../bulk.js";
import { orUnreadable } from "../errors.js";
import type { Store } from "../store.js";
import { commandFor } from "../trash/errors.js";
import { ownersOf } from "./owners.js";
import { withOwnedKeys } from "./view.js";

/**
 * A command that found nothing to do on a whole map may have been meant for some of its keys. The suggestion repeats
 * the command for each owner in whose view `find` finds something, and is worded as part of a sentence. It is undefined
 * if there is no such owner.
 */
export async function suggestKeys(
  store: Store,
  verb: Parameters<typeof commandFor>[0],
  name: string,
  find: (view: Store) => Promise<unknown>,
): Promise<string | undefined> {
  const owners = store.owned ? [] : await ownersOf(store, name, nextNameOf(name));
  const commands = await readEach(owners, async ({ owned }) =>
    (await orUnreadable(find(withOwnedKeys(store, owned)))) ? [`"${commandFor(verb, name, owned)}"`] : [],
  );
  return commands.flat().sort().join(" or ") || undefined;
}
