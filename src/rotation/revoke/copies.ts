import { revokedIds } from "../../managed/revocations.js";
import { reachable } from "../../managed/slot.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { isBookkeepingName, ownerOfNext, ownerOfTrash, secretBeside } from "../../secrets/reserved-names.js";
import { readEach } from "../../stores/bulk.js";
import { hasCode, orForbidden, orMissing } from "../../stores/errors.js";
import type { StartProgress } from "../../stores/progress.js";
import type { HistoryEntry, Store } from "../../stores/store.js";
import { NoVersionsError, readValue } from "../../stores/unversioned.js";
import { namesToSearch } from "../inventory.js";

/** A version that still holds a revoked value. */
export interface Copy {
  name: string;
  id: string;
  status: HistoryEntry["status"] | "staged" | "trashed";
  /** The value is under these keys. */
  fields: string[];
}

export interface Search {
  copies: Copy[];
  /** No copy outside these paths is found. */
  searched: string[];
  /** These names may not be read or listed, or have deleted versions, whose values the store hides. */
  not_searched: string[];
}

const isOutOfReach = (error: unknown) => hasCode(error, "forbidden", "not_found", "refused", "unsupported");

const ifInReach = <T>(reading: Promise<T>) =>
  reading.catch((error: unknown) => (isOutOfReach(error) ? undefined : Promise.reject(error)));

/** Without paths, the search covers the widest folder around the secret that this identity may list. */
async function listScope(store: Store, name: string, paths: string[] | undefined) {
  if (paths) return { searched: paths, names: await namesToSearch(store, paths), missed: [] };
  const segments = name.split("/");
  const folders = segments.slice(1).map((_, index) => segments.slice(0, index + 1).join("/") || "/");
  for (const folder of folders) {
    const names = await ifInReach(store.list(folder));
    if (names) return { searched: [folder], names, missed: [] };
  }
  return { searched: [], names: [], missed: folders.slice(-1) };
}

type Found = { version: SecretVersion | undefined; status: HistoryEntry["status"] };

/** The history takes a grant that reading a secret does not, and without it deleted versions go unseen. */
async function versionsOf(store: Store, name: string): Promise<Found[]> {
  const history = await orForbidden(store.history(name)).catch((error: unknown) => {
    if (!(error instanceof NoVersionsError)) throw error;
  });
  const found: Found[] = [];
  for (const { id, status, version } of history ?? []) {
    if (status === "destroyed") continue;
    const read = status === "deleted" ? undefined : (version ?? (await orMissing(store.readVersion(id))));
    found.push({ version: read ?? undefined, status });
  }
  if (history) return found;
  const current = await orMissing(readValue(store, name));
  found.push({ version: current ?? undefined, status: "current" });
  if (current?.id)
    for await (const version of reachable(store.earlier(current))) found.push({ version, status: "previous" });
  return found;
}

interface SearchRequest {
  name: string;
  paths: string[] | undefined;
  /** The versions with these ids are being revoked, and so are no copies. */
  except: Set<string>;
  fieldsHolding(version: SecretVersion): string[];
}

/** Reads every version in reach. One that is revoked already is not reported. */
export async function findCopies(store: Store, request: SearchRequest, startProgress: StartProgress): Promise<Search> {
  const { searched, names, missed } = await listScope(store, request.name, request.paths);
  const unsearched = new Set(missed);
  const own = store.rules.nameKey(request.name);
  const holders = [...new Set([request.name, ...names].filter((name) => !isBookkeepingName(name)))];

  async function copiesIn(stored: string): Promise<Copy[]> {
    const { name } = secretBeside(stored);
    const found = await ifInReach(versionsOf(store, stored));
    const isWhole = found?.every(({ version }) => version);
    if (!isWhole && store.rules.nameKey(name) !== own) unsearched.add(name);
    const place = ownerOfTrash(stored) ? "trashed" : ownerOfNext(stored) && "staged";
    const copies = (found ?? []).flatMap(({ version, status }): Copy[] => {
      const fields = version && !request.except.has(version.id) ? request.fieldsHolding(version) : [];
      return version && fields.length > 0 ? [{ name, id: version.id, status: place || status, fields }] : [];
    });
    const revoked = copies.length > 0 ? await revokedIds(store, name) : [];
    return copies.filter(({ id }) => !revoked.includes(id));
  }

  const progress = startProgress("Looking for copies", holders.length);
  const found = await readEach(holders, (name) => copiesIn(name).finally(progress.step)).finally(progress.done);
  const copies = [...new Map(found.flat().map((copy) => [`${copy.name} ${copy.id}`, copy])).values()];
  return { copies, searched, not_searched: [...unsearched].sort() };
}
