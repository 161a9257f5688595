import { withLeadingSlash } from "../../secrets/credential.js";
import { isReservedName, ownerOfKeysTrash, ownerOfNext, ownerOfTrash } from "../../secrets/reserved-names.js";
import { readEach } from "../../stores/bulk.js";
import { orForbidden, orMissing } from "../../stores/errors.js";
import { namesAt } from "../../stores/names-at.js";
import type { StartProgress } from "../../stores/progress.js";
import { readVisibleStages } from "../../stores/staging/stages.js";
import type { Store } from "../../stores/store.js";
import { findChains } from "./chains.js";
import { surveyOwnedKeys } from "./owned-keys.js";
import { type Row, rowOf, type Surveyed } from "./row.js";
import { surveyTrash, type TrashRow } from "./trash.js";

export interface Survey {
  rows: Row[];
  trash: TrashRow[];
  unreadable: string[];
}

/** Only the secrets under these paths get rows, but the CAs above them are read too, wherever those are. */
export async function survey(store: Store, paths: string[], startProgress: StartProgress): Promise<Survey> {
  const { nameKey } = store.rules;
  const listed = [...new Set((await Promise.all(paths.map((path) => namesAt(store, path)))).flat())];
  const staged = listed.flatMap((name) => ownerOfNext(name) ?? []);
  const stagedKeys = new Set(staged.map(nameKey));
  const spellings = [...staged, ...listed].filter((name) => !isReservedName(name));
  const names = [...new Map(spellings.map((name) => [nameKey(name), name])).values()];
  // An entry is null while its secret is being read, and stays null if that is missing or may not be read.
  const visited = new Map<string, Surveyed | null>();
  const entryOf = (name: string) => visited.get(nameKey(name));
  const unreadable: string[] = [];
  const progress = startProgress("Reading secrets", names.length);

  /** The listing shows which secrets have a staged sibling, so the others take only one request. */
  async function readPublishedAndPending(name: string) {
    if (stagedKeys.has(nameKey(name))) return readVisibleStages(store, name);
    return { published: await orMissing(store.read(name)), pending: null };
  }

  async function visit(name: string): Promise<void> {
    if (visited.has(nameKey(name))) return;
    visited.set(nameKey(name), null);
    const stages = await orForbidden(readPublishedAndPending(name));
    if (!stages) {
      unreadable.push(name);
      return;
    }
    const { published, pending } = stages;
    const version = published ?? pending;
    if (!version) return;
    const signer =
      published?.type === "certificate" ? await store.generator.signerOf(name) : version.records?.recipe?.ca;
    visited.set(nameKey(name), { version, signer, pending });
    if (signer) await visit(signer);
  }
  await readEach(names, (name) => visit(name).then(progress.step)).finally(progress.done);

  // Where owners leave their notes in the map itself, any map may have some.
  const maps = names.filter((name) => !store.rules.numbering && (entryOf(name)?.version.type ?? "json") === "json");
  const owned = await surveyOwnedKeys(store, listed, [
    ...paths.map(withLeadingSlash).filter((path) => visited.has(nameKey(path))),
    ...maps,
  ]);
  const parts = owned.live.map((entry) => ({ ...entry, signer: entry.version.records?.recipe?.ca }));
  await readEach(
    parts.flatMap(({ signer }) => signer ?? []),
    visit,
  );

  const stored = [...visited.values(), ...parts].flatMap((entry) => entry?.version ?? []);
  const chains = await findChains(store, stored);
  const storedSpelling = (name: string) => entryOf(name)?.version.name ?? name;
  const rows = [...names.flatMap((name) => entryOf(name) ?? []), ...parts].map((entry) =>
    rowOf({ ...entry, signer: entry.signer && storedSpelling(entry.signer) }, chains.get(entry.version), store.rules),
  );
  const soonest = (row: Row) => (row.expires_at ? Date.parse(row.expires_at) : Number.MAX_SAFE_INTEGER);
  rows.sort((a, b) => soonest(a) - soonest(b) || Date.parse(a.created_at) - Date.parse(b.created_at));

  const mayBeInTrash = (name: string) => {
    const live = entryOf(name);
    return !live || live.version.hasTrashRecord;
  };
  const trashed = listed
    .filter((name) => !ownerOfKeysTrash(name))
    .flatMap((name) => ownerOfTrash(name) ?? [])
    .map((name) => ownerOfNext(name) ?? name);
  const trash = await surveyTrash(store, [
    ...[...paths.map(withLeadingSlash), ...names].filter(mayBeInTrash),
    ...trashed,
    ...staged,
  ]);
  return { rows, trash: [...trash, ...owned.trash], unreadable: unreadable.sort() };
}
