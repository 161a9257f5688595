import { withLeadingSlash } from "../../../src/secrets/credential.js";
import { changedSinceRead, nameInUse, nothingInTrash, otherNameInUse } from "../../../src/stores/trash/errors.js";
import { hasValue } from "../../../src/stores/vault/documents.js";

/** Each call of this trash is one step, whereas the trash on a real Vault makes several requests. */
export function memoryVaultTrash({ find, current, put, remove, requireNoStateKey }) {
  const having = (name, status) => find(name)?.entries.filter((entry) => entry.status === status) ?? [];
  const isOnTop = (name) => find(name)?.entries[0].status === "trashed";
  const copy = (name, { version }) => put(name, version, { replaces: current(name)?.id ?? null });

  function mark(entries, status) {
    for (const entry of entries) entry.status = status;
  }

  function inspect(name) {
    const versions = having(name, "trashed").length;
    return versions === 0 ? null : { state: current(name) ? "superseded" : "trashed", versions };
  }

  return {
    inspect,
    awaitingRestore: (name) => (inspect(name)?.state === "trashed" ? {} : null),

    discard(name, newest) {
      if (!current(name)) return;
      requireNoStateKey(name);
      if (current(name).id !== newest) throw changedSinceRead(withLeadingSlash(name));
      mark(having(name, "live"), "trashed");
    },

    restore(name, { overwrite = false } = {}) {
      const trashed = having(name, "trashed");
      const live = current(name);
      if (trashed.length === 0 && !live) throw nothingInTrash(withLeadingSlash(name));
      if (trashed.length > 0 && live && !overwrite) throw nameInUse(live.name);
      const needsCopy = trashed.length > 0 && !isOnTop(name) && !(live && hasValue(live, trashed[0].version));
      if (needsCopy) copy(name, trashed[0]);
      mark(trashed, "live");
      return current(name);
    },

    restoreAs(name, otherName) {
      const trashed = having(name, "trashed");
      if (trashed.length === 0) throw nothingInTrash(withLeadingSlash(name));
      if (find(otherName)) throw otherNameInUse(withLeadingSlash(otherName));
      for (const entry of trashed.toReversed()) copy(otherName, entry);
      find(otherName).metadata = find(name).metadata;
      return current(otherName);
    },

    purge(name) {
      if (isOnTop(name)) remove(name);
      else mark(having(name, "trashed"), "destroyed");
    },
  };
}
