import { posix } from "node:path";
import type { Identity } from "../../framework/definitions.js";
import { attribute } from "../../framework/schema.js";
import type { ObjectValue } from "../../framework/values.js";
import { requireCurrent } from "../../managed/snapshot.js";
import { orUnreadable } from "../../stores/errors.js";
import { identityKeys, ownedKeysIn, placementOf, withIdentityKeys } from "../lifecycle/keys.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import type { MovableSchema } from "../moves/schema.js";
import { requireValidName } from "../readers/choose.js";
import { connected, type Session, secretAt } from "../session.js";

const name = attribute
  .string("The secret's full name. State has it with a leading slash, and on CredHub in lower case.")
  .required();

/** The identity is a stored format. Attributes may be added, since an older identity reads them as null. */
export function identityOf(kind: ResourceKind): Identity<Session, MovableSchema> {
  return {
    schema: kind.isPlaceholder ? { name } : { name, keys: identityKeys },

    of(state, session) {
      if (state.moved_from) return null;
      const keys: ObjectValue = kind.isPlaceholder ? {} : { keys: placementOf(ownedKeysIn(kind, state)) };
      return { name: connected(session).store.rules.nameKey(state.name), ...keys };
    },

    // An identity has lost the name's case, so the import takes the store's spelling, as generated configuration does.
    async importId(identity, call) {
      const name = String(identity.name);
      const { store } = connected(call);
      requireValidName(name, store);
      const look = (spelling: string) =>
        secretAt({ name: spelling, isPlaceholder: kind.isPlaceholder }, call).look({ afresh: true });
      const seen = await look(name);
      // CredHub checks a grant against the spelling in the request, but lists a folder in any case.
      const key = store.rules.nameKey(name);
      const listed = seen.current ? null : await orUnreadable(store.list(posix.dirname(key)));
      const spelling = listed?.find((other) => store.rules.nameKey(other) === key);
      return withIdentityKeys(requireCurrent(spelling ? await look(spelling) : seen).name, identity.keys);
    },
  };
}
