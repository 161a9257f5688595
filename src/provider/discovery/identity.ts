import { posix } from "node:path";
import type { Identity } from "../../framework/definitions.js";
import { attribute } from "../../framework/schema.js";
import { orMissing, orUnreadable } from "../../stores/errors.js";
import type { ManagedSchema } from "../lifecycle/schema.js";
import { requireValidName } from "../readers/choose.js";
import { connected, type Session } from "../session.js";

/** The identity is a stored format. Attributes may be added, since an older identity reads them as null. */
export const secretIdentity: Identity<Session, ManagedSchema> = {
  schema: {
    name: attribute
      .string("The secret's full name. State has it with a leading slash, and on CredHub in lower case.")
      .required(),
  },

  of: ({ name }, session) => ({ name: connected(session).store.rules.nameKey(name) }),

  // An identity has lost the name's case, so the import takes the store's spelling, as generated configuration does.
  async importId(identity, call) {
    const { store, readOnce } = connected(call);
    const name = String(identity.name);
    requireValidName(name, store);
    const found = await orMissing(store.read(name));
    if (found) return found.name;
    // CredHub checks a grant against the spelling in the request, but lists a folder in any case.
    const listed = await orUnreadable(store.list(posix.dirname(store.rules.nameKey(name))));
    const spelling = listed?.find((other) => store.rules.nameKey(other) === store.rules.nameKey(name));
    return spelling ?? (await readOnce(name)).name;
  },
};
