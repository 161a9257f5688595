import type { X509Certificate } from "node:crypto";
import { withLeadingSlash } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import { parseCertificates, publicParts } from "../../secrets/public-parts.js";
import { isReservedName, ownerOfTrash } from "../../secrets/reserved-names.js";
import { timestamp } from "../../secrets/text.js";
import { readEach } from "../../stores/bulk.js";
import { hasCode, orMissing } from "../../stores/errors.js";
import { namesAt } from "../../stores/names-at.js";
import type { StartProgress } from "../../stores/progress.js";
import type { CurrentVersion, Store } from "../../stores/store.js";
import { surveyTrash, type TrashRow } from "./trash.js";

export interface Row {
  name: string;
  type: string;
  id: string;
  /** When the value was made. CredHub can copy a certificate to a new version, so its own date counts. */
  created_at: string;
  /** The earliest expiry in the certificate's chain. */
  expires_at: string | null;
  /** The CA that sets that date, if it is not the certificate itself. */
  limited_by: string | null;
  signer: string | null;
  is_ca: boolean;
  rotating: boolean;
}

interface Surveyed {
  version: CurrentVersion;
  signer: string | undefined;
}

export interface Survey {
  rows: Row[];
  trash: TrashRow[];
  unreadable: string[];
}

/** Reads the secrets under a path, and the CAs above them, wherever those are. */
export async function survey(store: Store, paths: string[], startProgress: StartProgress): Promise<Survey> {
  const listed = [...new Set((await Promise.all(paths.map((path) => namesAt(store, path)))).flat())];
  const names = listed.filter((name) => !isReservedName(name));
  const all = new Map<string, Surveyed | null>();
  const unreadable: string[] = [];
  const progress = startProgress("Reading secrets", names.length);

  async function visit(name: string): Promise<void> {
    if (all.has(store.rules.nameKey(name))) return;
    all.set(store.rules.nameKey(name), null);
    const version = await orMissing(store.read(name)).catch((error: unknown) => {
      if (!hasCode(error, "forbidden")) throw error;
      unreadable.push(name);
    });
    if (!version) return;
    const signer = version.type === "certificate" ? await store.generator.signerOf(name) : undefined;
    all.set(store.rules.nameKey(name), { version, signer });
    if (signer) await visit(signer);
  }
  await readEach(names, (name) => visit(name).then(progress.step)).finally(progress.done);

  const issuers = issuersAmong([...all.values()].flatMap((entry) => entry?.version ?? []));
  const rows = names.flatMap((name) => all.get(store.rules.nameKey(name)) ?? []).map((entry) => rowOf(entry, issuers));
  const soonest = (row: Row) => (row.expires_at ? Date.parse(row.expires_at) : Number.MAX_SAFE_INTEGER);
  rows.sort((a, b) => soonest(a) - soonest(b) || Date.parse(a.created_at) - Date.parse(b.created_at));

  const mayBeInTrash = (name: string) => {
    const live = all.get(store.rules.nameKey(name));
    return !live || live.version.hasTrashRecord;
  };
  const owners = listed.flatMap((name) => ownerOfTrash(name) ?? []);
  const trash = await surveyTrash(store, [
    ...[...paths.map(withLeadingSlash), ...names].filter(mayBeInTrash),
    ...owners,
  ]);
  return { rows, trash, unreadable: unreadable.sort() };
}

interface Issuer {
  certificate: X509Certificate;
  /** The name is unset for a CA that is only known from a certificate's `ca`. */
  name?: string;
}

function issuersAmong(versions: CurrentVersion[]): Issuer[] {
  const found = new Map<string, Issuer>();
  const certificates = versions.filter(({ type }) => type === "certificate");
  for (const pem of new Set(certificates.map((version) => publicParts(version).ca))) {
    for (const certificate of parseCertificates(pem))
      if (certificate.ca) found.set(certificate.fingerprint256, { certificate });
  }
  for (const version of certificates.flatMap((current) => [current, current.transitional ?? current])) {
    const certificate = certificateOf(version);
    if (certificate?.ca) found.set(certificate.fingerprint256, { certificate, name: version.name });
  }
  return [...found.values()];
}

/** The chain follows signatures, not names: a staged or newer version of a CA is not what signed its certificates. */
function chainAbove(leaf: X509Certificate, issuers: Issuer[]): Issuer[] {
  const chain: Issuer[] = [];
  for (let child = leaf; ; ) {
    const parent = issuers.find(
      ({ certificate }) => certificate.subject === child.issuer && child.verify(certificate.publicKey),
    );
    if (!parent || chain.includes(parent) || parent.certificate.raw.equals(child.raw)) return chain;
    chain.push(parent);
    child = parent.certificate;
  }
}

function rowOf({ version, signer }: Surveyed, issuers: Issuer[]): Row {
  const certificate = version.type === "certificate" ? certificateOf(version) : undefined;
  const chain = certificate ? chainAbove(certificate, issuers) : [];
  const label = (issuer: Issuer) =>
    issuer.name ??
    (issuer === chain[0] && signer
      ? `an earlier version of ${signer}`
      : issuer.certificate.subject.replaceAll("\n", ", "));
  const end = (link: Issuer) => Date.parse(link.certificate.validTo);
  const [first] = [...(certificate ? [{ certificate }] : []), ...chain].sort((a, b) => end(a) - end(b));
  const external =
    certificate && certificate.issuer !== certificate.subject ? certificate.issuer.replaceAll("\n", ", ") : "self";
  return {
    name: version.name,
    type: version.type,
    id: version.id,
    created_at: timestamp(
      Math.min(Date.parse(version.createdAt), Date.parse(certificate?.validFrom ?? version.createdAt)),
    ),
    expires_at: first ? timestamp(end(first)) : null,
    limited_by: first && first.certificate !== certificate ? label(first) : null,
    signer: certificate ? (signer ?? chain[0]?.name ?? external) : null,
    is_ca: certificate?.ca ?? false,
    rotating: version.transitional !== undefined,
  };
}
