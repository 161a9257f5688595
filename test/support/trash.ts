import { orMissing } from "../../src/stores/errors.js";

/** The values that can be read under a name, oldest first. */
export async function readableValues(store, name) {
  const history = (await orMissing(store.history(name))) ?? [];
  const versions = await Promise.all(history.map(({ id }) => orMissing(store.readVersion(id))));
  return versions.flatMap((version) => (version ? [version.value.reveal()] : [])).reverse();
}
