import type { SecretVersion } from "../../secrets/credential.js";
import { missingKeysOf, type OwnedKeys } from "../../secrets/owned-keys.js";
import { namingAwaited } from "../../stores/awaited.js";
import { noSuchKeys } from "../../stores/owned-keys/projection.js";
import { readAnyVersion } from "../../stores/owned-keys/reads.js";
import { withOwnedKeys } from "../../stores/owned-keys/view.js";
import type { Store } from "../../stores/store.js";

/** A version that lacks a key is refused, or a consumer would get an empty password or private key. */
function requireAllKeys<Version extends SecretVersion>(version: Version): Version {
  const missing = missingKeysOf(version.id);
  if (missing.length > 0) throw noSuchKeys(version.name, missing);
  return version;
}

/** A reader can follow any id, even one of owned keys. With `keys`, a name gives only those keys of its map. */
export function readersView(whole: Store, keys: OwnedKeys | undefined): Store {
  const store = namingAwaited(whole);
  const view = keys && withOwnedKeys(store, keys);
  return {
    ...(view ?? store),
    read: (name) => (view ?? store).read(name).then(requireAllKeys),
    readBack: (name, steps) => (view ?? store).readBack(name, steps).then(requireAllKeys),
    readVersion: (id, name) => (view?.readVersion(id, name) ?? readAnyVersion(store, id, name)).then(requireAllKeys),
  };
}
