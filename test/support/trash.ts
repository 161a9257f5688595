import { orMissing } from "../../src/stores/errors.js";

/** The values come oldest first, and a version that cannot be read is left out. */
export async function readableValues(store, name) {
  const history = (await orMissing(store.history(name))) ?? [];
  const versions = await Promise.all(history.map(({ id }) => orMissing(store.readVersion(id))));
  return versions.flatMap((version) => (version ? [version.value.reveal()] : [])).reverse();
}
