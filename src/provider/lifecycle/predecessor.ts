import type { ManagedSecret } from "../../managed/secret.js";
import type { Ownership } from "../../managed/slot.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { orMissing } from "../../stores/errors.js";
import { readNotes } from "./notes.js";
import type { Managed } from "./schema.js";

/** A generated version is modelled on its predecessor wherever the configuration is silent. */
export interface Predecessor {
  /** The model is the first of these versions that the store still has. */
  ids: string[];
  /** The resource last applied these arguments. They are undefined if it overwrites a version that it never had. */
  applied?: object;
  ownership?: Ownership;
}

export function predecessorIn({ state, notes }: Managed): Predecessor {
  // `written` differs from `id` while drift awaits repair, and a version that is being undone is a poor model.
  const { written, imported, token } = readNotes(notes);
  // A host hides the notes of a tainted resource, so without a refresh its successor must take the secret over anew.
  const ownership = { token, isNew: token === undefined && (imported || written === undefined) };
  return { ids: [written, state.id].flatMap((id) => id ?? []), applied: imported ? {} : state, ownership };
}

export async function readPredecessor({ ids }: Predecessor, secret: ManagedSecret): Promise<SecretVersion | undefined> {
  for (const id of ids) {
    const version = await orMissing(secret.version(id));
    if (version) return version;
  }
  return undefined;
}
