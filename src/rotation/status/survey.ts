import { type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import { parseOwnedId } from "../../secrets/owned-keys.js";
import { isReservedName, ownerOfKeysTrash, ownerOfNext, ownerOfTrash } from "../../secrets/reserved-names.js";
import { timestamp } from "../../secrets/text.js";
import { readEach } from "../../stores/bulk.js";
import { hasCode, orMissing } from "../../stores/errors.js";
import { namesAt } from "../../stores/names-at.js";
import type { StartProgress } from "../../stores/progress.js";
import { readVisibleStages } from "../../stores/staging/stages.js";
import type { CurrentVersion, Rules, Store } from "../../stores/store.js";
import { type Chain, findChains, type Link } from "./chains.js";
import { surveyOwnedKeys } from "./owned-keys.js";
import { surveyTrash, type TrashRow } from "./trash.js";

export interface Row {
  name: string;
  /** Set if the row is of some keys of a map, to those keys as an import id has them. */
  keys?: string;
  type: string;
  /** The published version, or the staged one of a secret that has never been published. */
  id: string;
  /** The part of the id that people know the version by. */
  version: string;
  /** The staged version that waits to be published. */
  staged_id: string | null;
  /** When the value was made. CredHub can copy a certificate to a new version, so its own date counts. */
  created_at: string;
  /** The earliest expiry in the certificate's chain, or the store's own deletion of the version if that comes first. */
  expires_at: string | null;
  /** What sets that date, if it is not the certificate itself. */
  limited_by: string | null;
  /** The issuer at which the chain could not be followed further, and whose expiry is therefore not counted. */
  unchecked_issuer: string | null;
  signer: string | null;
  is_ca: boolean;
  rotating: boolean;
}

interface Surveyed {
  version: CurrentVersion;
  signer: string | undefined;
  pending: SecretVersion | null;
  keys?: string;
}

export interface Survey {
  rows: Row[];
  trash: TrashRow[];
  unreadable: string[];
}

/** Reads the secrets under a path, and the CAs above them, wherever those are. */
export async function survey(store: Store, paths: string[], startProgress: StartProgress): Promise<Survey> {
  const listed = [...new Set((await Promise.all(paths.map((path) => namesAt(store, path)))).flat())];
  const staged = listed.flatMap((name) => ownerOfNext(name) ?? []);
  const stagedKeys = new Set(staged.map(store.rules.nameKey));
  const spellings = [...staged, ...listed].filter((name) => !isReservedName(name));
  const names = [...new Map(spellings.map((name) => [store.rules.nameKey(name), name])).values()];
  const all = new Map<string, Surveyed | null>();
  const unreadable: string[] = [];
  const progress = startProgress("Reading secrets", names.length);

  async function visit(name: string): Promise<void> {
    if (all.has(store.rules.nameKey(name))) return;
    all.set(store.rules.nameKey(name), null);
    const reading = stagedKeys.has(store.rules.nameKey(name))
      ? readVisibleStages(store, name)
      : orMissing(store.read(name)).then((published) => ({ published, pending: null }));
    const { published, pending = null } =
      (await reading.catch((error: unknown) => {
        if (!hasCode(error, "forbidden")) throw error;
        unreadable.push(name);
      })) ?? {};
    const version = published ?? pending;
    if (!version) return;
    const signer =
      published?.type === "certificate" ? await store.generator.signerOf(name) : version.records?.recipe?.ca;
    all.set(store.rules.nameKey(name), { version, signer, pending });
    if (signer) await visit(signer);
  }
  await readEach(names, (name) => visit(name).then(progress.step)).finally(progress.done);

  // Where owners leave their notes in the map itself, any map may have some.
  const maps = names.filter(
    (name) => !store.rules.numbering && (all.get(store.rules.nameKey(name))?.version.type ?? "json") === "json",
  );
  const owned = await surveyOwnedKeys(store, listed, [
    ...paths.map(withLeadingSlash).filter((path) => all.has(store.rules.nameKey(path))),
    ...maps,
  ]);
  const parts = owned.live.map((entry) => ({ ...entry, signer: entry.version.records?.recipe?.ca }));
  await readEach(
    parts.flatMap(({ signer }) => signer ?? []),
    visit,
  );

  const stored = [...all.values(), ...parts].flatMap((entry) => entry?.version ?? []);
  const chains = await findChains(store, stored);
  const storedSpelling = (name: string) => all.get(store.rules.nameKey(name))?.version.name ?? name;
  const rows = [...names.flatMap((name) => all.get(store.rules.nameKey(name)) ?? []), ...parts].map((entry) =>
    rowOf({ ...entry, signer: entry.signer && storedSpelling(entry.signer) }, chains.get(entry.version), store.rules),
  );
  const soonest = (row: Row) => (row.expires_at ? Date.parse(row.expires_at) : Number.MAX_SAFE_INTEGER);
  rows.sort((a, b) => soonest(a) - soonest(b) || Date.parse(a.created_at) - Date.parse(b.created_at));

  const mayBeInTrash = (name: string) => {
    const live = all.get(store.rules.nameKey(name));
    return !live || live.version.hasTrashRecord;
  };
  const owners = listed
    .filter((name) => !ownerOfKeysTrash(name))
    .flatMap((name) => ownerOfTrash(name) ?? [])
    .map((name) => ownerOfNext(name) ?? name);
  const trash = await surveyTrash(store, [
    ...[...paths.map(withLeadingSlash), ...names].filter(mayBeInTrash),
    ...owners,
    ...staged,
  ]);
  return { rows, trash: [...trash, ...owned.trash], unreadable: unreadable.sort() };
}

const onOneLine = (distinguishedName: string) => distinguishedName.replaceAll("\n", ", ");

function rowOf({ version, signer, pending, keys }: Surveyed, chain: Chain | undefined, rules: Rules): Row {
  const certificate = chain && certificateOf(version);
  const links = chain?.links ?? [];
  const label = (link: Link) => {
    const name = link.name ?? (link === links[0] ? signer : undefined);
    if (!name) return onOneLine(link.certificate.subject);
    return link.isCurrent ? name : `an earlier version of ${name}`;
  };
  const [soonest] = [
    ...(certificate ? [{ at: Date.parse(certificate.validTo), cause: null }] : []),
    ...links.map((link) => ({ at: Date.parse(link.certificate.validTo), cause: label(link) })),
    ...(version.deletedAt ? [{ at: Date.parse(version.deletedAt), cause: "its deletion by the store" }] : []),
  ].sort((a, b) => a.at - b.at);
  const external = certificate && certificate.issuer !== certificate.subject ? onOneLine(certificate.issuer) : "self";
  return {
    name: version.name,
    ...(keys && { keys }),
    type: version.type,
    id: version.id,
    version: rules.versionLabel(parseOwnedId(version.id)?.origin ?? version.id) ?? version.id,
    staged_id: pending?.id ?? null,
    created_at: timestamp(
      Math.min(Date.parse(version.createdAt), Date.parse(certificate?.validFrom ?? version.createdAt)),
    ),
    expires_at: soonest ? timestamp(soonest.at) : null,
    limited_by: soonest?.cause ?? null,
    unchecked_issuer: chain?.missingIssuer === undefined ? null : onOneLine(chain.missingIssuer),
    signer: certificate ? (signer ?? links[0]?.name ?? external) : null,
    is_ca: certificate?.ca ?? false,
    rotating: version.transitional !== undefined,
  };
}
