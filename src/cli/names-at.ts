import { withLeadingSlash } from "../secrets/credential.js";
import { hasCode } from "../stores/errors.js";
import type { Store } from "../stores/store.js";

/** What --path stands for: the secrets below it, and the secret of that very name, which both stores allow beside them. */
export async function namesAt(store: Store, path: string): Promise<string[]> {
  const name = withLeadingSlash(path);
  const isSecret = () =>
    store.read(name).then(
      () => true,
      (error: unknown) => {
        if (hasCode(error, "deleted", "destroyed")) return true;
        if (hasCode(error, "not_found", "forbidden")) return false;
        throw error;
      },
    );
  const below = await store.list(name);
  return !store.nameFault(name) && (await isSecret()) ? [name, ...below] : below;
}
