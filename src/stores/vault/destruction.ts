import { quoted } from "../../secrets/text.js";
import { readEach } from "../bulk.js";
import { hasCode, orForbidden, StoreError } from "../errors.js";
import { requireNoStateKey } from "../safeguards.js";
import type { KeptVersion, Store } from "../store.js";
import type { VaultClient } from "./client.js";
import type { Locate } from "./mounts.js";
import type { Entry } from "./reads.js";
import { foundIn, readableVersion } from "./reads.js";
import { stateKeyMark, trashKey } from "./records.js";
import { encodeTrashRecord, versionsIn } from "./removals.js";
import type { Overview } from "./secret.js";
import { KvSecret, overviewOf } from "./secret.js";
import { versionInfo } from "./versions.js";

/** Vault shows a deleted version only once it is undeleted, so each is brought back, read and deleted again. */
async function readDeleted(secret: KvSecret, { lives, removals }: Overview): Promise<Entry[]> {
  const deleted = lives.filter(({ isReadable, destroyed }) => !isReadable && !destroyed);
  if (deleted.length === 0) return [];
  const trashed = versionsIn(removals);
  // A removal shows in the times of deletion, which change here. Only one of the newest version still shows afterwards.
  const recorded = versionsIn(removals.filter(({ isOurs, versions }) => isOurs || versions[0] !== lives[0]));
  // This changes nothing, and proves that what is undeleted can be deleted again.
  await secret.change("delete", deleted);
  if (trashed.length > 0) await secret.mark(trashKey, encodeTrashRecord({ taken: trashed, open: true }));
  const close = () => trashed.length > 0 && secret.mark(trashKey, encodeTrashRecord({ taken: recorded }));
  if ((await orForbidden(secret.change("undelete", deleted))) === null) {
    await close();
    return [];
  }
  try {
    return (await readEach(deleted, ({ version }) => secret.entry(version))).filter((entry) => entry !== undefined);
  } finally {
    await secret.change(
      "delete",
      deleted.filter((life) => !trashed.includes(life)),
    );
    await secret.change("delete", trashed);
    await close();
  }
}

export function vaultDestruction(client: VaultClient, locate: Locate): Pick<Store, "keptVersions" | "destroy"> {
  return {
    async keptVersions(name, { opensTrash }) {
      const secret = new KvSecret(client, await locate(name));
      const { location } = secret;
      const entries = await secret.entries();
      requireNoStateKey(location.name, foundIn(location, entries));
      const opened = opensTrash ? await orForbidden(readDeleted(secret, overviewOf(entries))) : null;
      const byNumber = new Map(opened?.map((entry) => [entry.metadata.version, entry]));
      return entries
        .filter(({ metadata }) => !metadata.destroyed)
        .map((entry): KeptVersion => {
          const { version, created_time } = entry.metadata;
          const shown = entry.data ? entry : byNumber.get(version);
          return {
            ...versionInfo(location.name, version, created_time),
            isDeleted: !entry.data,
            version: shown?.data ? readableVersion(location, shown) : undefined,
          };
        });
    },

    async destroy(name, ids) {
      const secret = new KvSecret(client, await locate(name));
      const { location } = secret;
      const { lives, custom } = await secret.overview();
      requireNoStateKey(location.name, { versions: [], isMarkedAsStateKey: stateKeyMark in custom });
      // Numbers start again after a secret is deleted, so whole ids are compared.
      const wanted = new Set(ids);
      const found = lives.filter((life) => wanted.has(versionInfo(location.name, life.version, life.created_time).id));
      await secret.change("destroy", found).catch((error: unknown) => {
        if (!hasCode(error, "forbidden")) throw error;
        throw new StoreError(
          "forbidden",
          `The versions of ${quoted(location.name)} were not destroyed, and can still be used. ` +
            `Grant this identity "update" on ${quoted(location.at("destroy").join("/"))}, and run again.`,
        );
      });
      return ids;
    },
  };
}
