import { ManagedSecret } from "../../src/managed/secret.js";
import { requireCurrent } from "../../src/managed/snapshot.js";
import { inspectTrash, purgeTrash, restoreFromTrash } from "../../src/managed/trash.js";
import { rotateSecret } from "../../src/rotation/rotate.js";

export const secretAt = (store, name, owned) => new ManagedSecret({ store }, { name, owned });

/** Each method takes a fresh snapshot and makes one change, as a command does. `options` are the handle's `Access`. */
export function managing(store, name, owned, options = {}) {
  const secret = new ManagedSecret({ store, ...options }, { name, owned });
  const look = () => secret.look({ staged: true, afresh: true });
  const write = async (value, more) => secret.write(await look(), value, { metadata: null, ...more });
  return {
    secret,
    look,
    write,
    stage: (value) => write(value, { staged: true }),
    read: async () => requireCurrent(await look()),
    rotate: async () => (await rotateSecret(secret, () => ({ step() {}, done() {} }))).after,
    remove: async (how) => secret.remove(await look(), how),
    inspect: () => inspectTrash(secret),
    restore: async () => restoreFromTrash(secret).then(look).then(requireCurrent),
    purge: () => purgeTrash(secret),
  };
}
