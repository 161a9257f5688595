import { type Credential, type SecretVersion, withLeadingSlash } from "../secrets/credential.js";
import { Plaintext } from "../secrets/plaintext.js";
import { markerNameOf, ownerOfMarker } from "../secrets/reserved-names.js";
import { conflict, hasCode, orMissing } from "./errors.js";
import type { CurrentVersion, Store, WriteOptions } from "./store.js";

// CredHub has no name without a value, and any stand-in could be taken for the secret. So a placeholder leaves its own
// name free, and keeps an empty marker under a reserved name beside it.

/** Writing this credential reserves a name, and leaves alone any value that the name has. */
export const noValue: Credential = { type: "json", value: new Plaintext({}) };

/** In this view a placeholder exists from the start. Until it is filled, its marker's version stands for it. */
export function withPlaceholders(store: Store): Store {
  const { setMetadata, trash } = store;
  const markerOf = (name: string) => orMissing(store.read(markerNameOf(name)));
  const unfilled = (marker: SecretVersion): SecretVersion => {
    const name = ownerOfMarker(marker.name);
    return name ? { ...marker, name, isUnfilled: true } : marker;
  };

  async function read(name: string): Promise<CurrentVersion> {
    try {
      return await store.read(name);
    } catch (error) {
      const marker = hasCode(error, "not_found", "deleted", "destroyed") && (await markerOf(name));
      if (marker) return unfilled(marker);
      throw error;
    }
  }

  async function write(name: string, credential: Credential, options: WriteOptions): Promise<SecretVersion> {
    const current = await orMissing(read(name));
    if ((current?.id ?? null) !== options.replaces) throw conflict(withLeadingSlash(name), options.replaces);
    if (!current || current.isUnfilled) return unfilled(await store.write(markerNameOf(name), noValue, options));
    return credential === noValue ? current : store.write(name, credential, options);
  }

  return {
    ...store,
    read,
    write,
    rules: { ...store.rules, fixesType: false },
    readVersion: async (id) => unfilled(await store.readVersion(id)),
    setMetadata:
      setMetadata &&
      (async (name, metadata) => {
        await setMetadata(name, metadata);
        // The name's own metadata cannot be read along with a value until it has one.
        if (await markerOf(name)) await setMetadata(markerNameOf(name), metadata);
      }),
    async delete(name) {
      await store.delete(name);
      await store.delete(markerNameOf(name));
    },
    trash: {
      ...trash,
      async discard(name, newest) {
        if ((await markerOf(name))?.id !== newest) await trash.discard(name, newest);
        await store.delete(markerNameOf(name));
      },
    },
  };
}
