import type { SecretVersion } from "../../secrets/credential.js";
import { orMissing } from "../errors.js";
import { requireNoStateKey } from "../safeguards.js";
import type { KeptVersion, Store } from "../store.js";
import { restoreUnfinished } from "../trash.js";
import { certificateRoute } from "./authorities.js";
import type { CredhubClient } from "./client.js";
import { secretSubject } from "./reads.js";
import { append, type CopyingStore, note, readLog, requireOwnTrash, type TrashLog } from "./trash/log.js";

// CredHub deletes a name with all its versions. Only a certificate's versions can be deleted one by one.

const idsOf = (versions: SecretVersion[]) => versions.map(({ id }) => id);

export function credhubDestruction(
  client: CredhubClient,
  store: CopyingStore,
): Pick<Store, "keptVersions" | "destroy"> {
  async function settledLog(name: string): Promise<TrashLog> {
    const log = await readLog(store, name);
    requireNoStateKey(name, { versions: log.live.all });
    if (log.restored?.length) throw restoreUnfinished(log.name);
    return log;
  }

  /** A trash that holds other values too stays, and a note in it says which copies no restore may write. */
  async function destroyTrashed(log: TrashLog, wanted: Set<string>): Promise<string[]> {
    const { trashName, entries, stored } = log;
    const earlier = new Set(entries.flatMap(({ revoked }) => revoked ?? []));
    const sources = entries.flatMap(({ source, version }) => (source ? [{ source, version }] : []));
    const revoked = sources.filter(({ version }) => wanted.has(version.id)).map(({ source }) => source);
    if (revoked.length === 0) return [];
    requireOwnTrash(log);
    const last = sources.findLast(({ source, version }) => !earlier.has(source) && !wanted.has(version.id));
    if (!last) return store.delete(trashName).then(() => idsOf(stored.all));
    if (revoked.some((source) => !earlier.has(source))) await append(store, log, [note(last.version, { revoked })]);
    return [];
  }

  async function destroyLive({ name, live }: TrashLog, wanted: Set<string>): Promise<string[]> {
    const named = idsOf(live.all).filter((id) => wanted.has(id));
    if (named.length === 0) return [];
    if (named.length === live.all.length) await store.delete(name);
    else if (live.all[0]?.type === "certificate") {
      const route = await certificateRoute(client, name);
      for (const id of named) {
        const readBack = async () => ((await orMissing(store.readVersion(id))) ? undefined : null);
        // An identity that may not delete is told that the certificate is missing.
        await orMissing(
          client.send({ method: "DELETE", path: `${route}/versions/${id}`, subject: secretSubject(name), readBack }),
        );
      }
    } else return [];
    const left = new Set((await orMissing(store.history(name)))?.map(({ id }) => id));
    return named.filter((id) => !left.has(id));
  }

  return {
    async keptVersions(name) {
      const { live, entries } = await settledLog(name);
      const kept = (version: SecretVersion, isDeleted: boolean, formerId?: string): KeptVersion => {
        const { id, name: place, createdAt } = version;
        return { id, name: place, createdAt, isDeleted, formerId, version };
      };
      return [
        ...entries.map(({ version, source }) => kept(version, true, source)),
        ...live.all.map((version) => kept(version, false)),
      ].reverse();
    },

    async destroy(name, ids) {
      const [log, wanted] = [await settledLog(name), new Set(ids)];
      return [...(await destroyTrashed(log, wanted)), ...(await destroyLive(log, wanted))];
    },
  };
}
