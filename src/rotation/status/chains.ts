import type { X509Certificate } from "node:crypto";
import { pemInside } from "../../managed/ca/leaves.js";
import { reachable } from "../../managed/slot.js";
import { nameInStagedId } from "../../managed/stages.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import { formatOwnedId, parseOwnedId } from "../../secrets/owned-keys.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { parseCertificates, publicParts } from "../../secrets/public-parts.js";
import { readEach } from "../../stores/bulk.js";
import type { CurrentVersion, Store } from "../../stores/store.js";

/** A link is a certificate that may have signed others. */
export interface Link {
  certificate: X509Certificate;
  /** A CA has no name if it is known only from the chain that is stored with another certificate. */
  name?: string;
  isCurrent: boolean;
}

export interface Chain {
  /** The certificate's signer comes first. */
  links: Link[];
  /** A chain that does not reach a root ends at this issuer, whose certificate was not found. */
  missingIssuer: string | undefined;
}

/**
 * Each certificate inside a secret of another type is shown as one named `<name>#<field>`. CAs beside a leaf count only
 * as far as its chain needs them.
 */
export function certificatesInside(version: SecretVersion, except: string[]): SecretVersion[] {
  const { leaves, authorities } = pemInside(version, except);
  const ca = leaves.length > 0 ? authorities.map(({ certificate }) => certificate).join("") : "";
  return (leaves.length > 0 ? leaves : authorities).map(({ field, certificate }) => ({
    id: formatOwnedId({ origin: version.id, owned: { type: "certificate", key: field || "value" }, absent: [] }),
    name: `${version.name}#${field}`,
    createdAt: version.createdAt,
    type: "certificate",
    value: new Plaintext({ certificate: certificate.toString(), ca }),
    metadata: null,
  }));
}

/** Candidates are kept by subject, and then by fingerprint. Of two with the same key, the one added first is used. */
type Issuers = Map<string, Map<string, Link>>;

/**
 * A certificate that was issued before its CAs were replaced still depends on their earlier versions, so the CAs'
 * histories are read if a chain cannot be completed without them.
 */
export async function findChains(store: Store, secrets: CurrentVersion[]): Promise<Map<CurrentVersion, Chain>> {
  const stored = secrets.flatMap((version) => {
    const certificate = version.type === "certificate" && certificateOf(version);
    return certificate ? [{ version, certificate }] : [];
  });
  const issuers: Issuers = new Map();
  const follow = () => new Map(stored.map(({ version, certificate }) => [version, chainAbove(certificate, issuers)]));

  const current = stored.flatMap(({ version }) => (version.transitional ? [version, version.transitional] : [version]));
  addIssuers(issuers, current, { isCurrent: true });
  const chains = follow();
  if ([...chains.values()].every(({ missingIssuer }) => missingIssuer === undefined)) return chains;

  // A CA's earlier versions are read only until every chain is complete.
  const authorities = stored.filter(({ certificate }) => certificate.ca);
  const isComplete = () => [...follow().values()].every(({ missingIssuer }) => missingIssuer === undefined);
  const missing = new Set([...chains.values()].map(({ missingIssuer }) => missingIssuer));
  await readEach(authorities, async ({ version }) => {
    for await (const earlier of earlierVersions(store, version)) {
      addIssuers(issuers, [earlier], { isCurrent: false });
      const subject = certificateOf(earlier)?.subject;
      if (missing.has(subject) && isComplete()) return;
    }
  });
  return follow();
}

function addIssuers(issuers: Issuers, versions: SecretVersion[], { isCurrent }: { isCurrent: boolean }): void {
  function add(link: Link): void {
    const { subject, fingerprint256 } = link.certificate;
    const known = issuers.get(subject) ?? new Map<string, Link>();
    if (!known.get(fingerprint256)?.name) issuers.set(subject, known.set(fingerprint256, link));
  }
  const parts = versions.map(publicParts);
  for (const pem of new Set(parts.map(({ ca }) => ca))) {
    for (const certificate of parseCertificates(pem)) add({ certificate, isCurrent: false });
  }
  for (const [index, { name }] of versions.entries()) {
    // A `certificate` often holds its intermediates too.
    const [own, ...appended] = parseCertificates(parts[index]?.certificate ?? "");
    for (const certificate of appended) add({ certificate, isCurrent: false });
    if (own) add({ certificate: own, name, isCurrent });
  }
}

/** A chain follows signatures and not names, because a staged or newer version of a CA did not sign its children. */
function chainAbove(leaf: X509Certificate, issuers: Issuers): Chain {
  const links: Link[] = [];
  for (let child = leaf; ; ) {
    const candidates = [...(issuers.get(child.issuer)?.values() ?? [])];
    const isRoot = child.issuer === child.subject && child.verify(child.publicKey);
    if (isRoot) return { links, missingIssuer: undefined };
    const parent = candidates.find(({ certificate }) => child.verify(certificate.publicKey));
    if (!parent) return { links, missingIssuer: child.issuer };
    // CAs that sign each other have no root, so their chain ends where it would repeat.
    if (links.includes(parent)) return { links, missingIssuer: undefined };
    links.push(parent);
    child = parent.certificate;
  }
}

/** A CA may have had another subject, so any of its earlier versions could be the one that is missing. */
async function* earlierVersions(store: Store, version: SecretVersion): AsyncGenerator<SecretVersion> {
  if (parseOwnedId(version.id) || nameInStagedId(version.id)) return;
  yield* reachable(store.earlier(version));
}
