import { quoted } from "../../secrets/text.js";
import { hasCode, orForbidden, StoreError } from "../errors.js";
import { requireNoStateKey } from "../safeguards.js";
import type { KeptVersion, Store } from "../store.js";
import type { VaultClient } from "./client.js";
import type { Locate } from "./mounts.js";
import { foundIn, readableVersion } from "./reads.js";
import { stateKeyMark } from "./records.js";
import { KvSecret, overviewOf } from "./secret.js";
import { readDeleted } from "./trash.js";
import { versionInfo } from "./versions.js";

export function vaultDestruction(client: VaultClient, locate: Locate): Pick<Store, "keptVersions" | "destroy"> {
  return {
    async keptVersions(name, { opensTrash }) {
      const secret = new KvSecret(client, await locate(name));
      const { location } = secret;
      const entries = await secret.entries();
      requireNoStateKey(location.name, foundIn(location, entries));
      const { history, removals } = overviewOf(entries);
      const deleted = opensTrash ? history.filter(({ isReadable, destroyed }) => !isReadable && !destroyed) : [];
      const opened = deleted.length > 0 ? await orForbidden(readDeleted(secret, removals, deleted)) : null;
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
      const { history, custom } = await secret.overview();
      requireNoStateKey(location.name, { versions: [], isMarkedAsStateKey: stateKeyMark in custom });
      // Numbers start again after a secret is deleted, so whole ids are compared.
      const wanted = new Set(ids);
      const found = history.filter((status) =>
        wanted.has(versionInfo(location.name, status.version, status.created_time).id),
      );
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
