import type { SecretVersion } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import { wholeIdOf } from "../../secrets/owned-keys.js";
import { timestamp } from "../../secrets/text.js";
import type { CurrentVersion, Rules } from "../../stores/store.js";
import type { Chain, Link } from "./chains.js";
import type { Timing } from "./timing.js";

export interface Row extends Timing {
  name: string;
  /** A row for only some keys of a map spells those keys as an import id does. */
  keys?: string;
  type: string;
  /** The id is that of the published version, or of the staged one if the secret has never been published. */
  id: string;
  /** People know the version by this part of its id. */
  version: string;
  /** A staged version is shown only while it waits to be published. */
  staged_id: string | null;
  /** CredHub can copy a certificate to a new version, so the certificate's own date counts if it is earlier. */
  created_at: string;
  /** A secret expires with the first certificate in its chain to do so, or sooner if the store deletes the version. */
  expires_at: string | null;
  /** The cause of `expires_at` is named, unless it is the certificate itself. */
  limited_by: string | null;
  /** The chain could not be followed to this issuer, so its expiry is not counted. */
  unchecked_issuer: string | null;
  signer: string | null;
  is_ca: boolean;
  rotating: boolean;
}

export interface Surveyed {
  version: CurrentVersion;
  signer: string | undefined;
  pending: SecretVersion | null;
  timing: Timing;
  /** These certificates are inside a secret of another type. */
  embedded: SecretVersion[];
  keys?: string;
}

const onOneLine = (distinguishedName: string) => distinguishedName.replaceAll("\n", ", ");

/** Lists when a certificate and each CA above it expire. */
function expiriesOf(version: SecretVersion, chain: Chain | undefined, cause: string | null, signer?: string) {
  const certificate = chain && certificateOf(version);
  if (!certificate) return [];
  const label = (link: Link) => {
    const name = link.name ?? (link === chain.links[0] ? signer : undefined);
    if (!name) return onOneLine(link.certificate.subject);
    return link.isCurrent ? name : `an earlier version of ${name}`;
  };
  return [
    { at: Date.parse(certificate.validTo), cause },
    ...chain.links.map((link) => ({ at: Date.parse(link.certificate.validTo), cause: label(link) })),
  ];
}

export function rowOf(
  { version, signer, pending, keys, timing, embedded }: Surveyed,
  chains: Map<CurrentVersion, Chain>,
  rules: Rules,
): Row {
  const chain = chains.get(version);
  const certificate = chain && certificateOf(version);
  const links = chain?.links ?? [];
  const [missingIssuer] = [version, ...embedded].flatMap((each) => chains.get(each)?.missingIssuer ?? []);
  const [soonest] = [
    ...expiriesOf(version, chain, null, signer),
    ...embedded.flatMap((inside) => expiriesOf(inside, chains.get(inside), inside.name)),
    ...(version.deletedAt ? [{ at: Date.parse(version.deletedAt), cause: "its deletion by the store" }] : []),
  ].sort((a, b) => a.at - b.at);
  const external = certificate && certificate.issuer !== certificate.subject ? onOneLine(certificate.issuer) : "self";
  return {
    name: version.name,
    ...(keys && { keys }),
    type: version.type,
    id: version.id,
    version: rules.versionLabel(wholeIdOf(version.id)) ?? version.id,
    staged_id: pending?.id ?? null,
    created_at: timestamp(
      Math.min(Date.parse(version.createdAt), Date.parse(certificate?.validFrom ?? version.createdAt)),
    ),
    expires_at: soonest ? timestamp(soonest.at) : null,
    limited_by: soonest?.cause ?? null,
    unchecked_issuer: missingIssuer === undefined ? null : onOneLine(missingIssuer),
    signer: certificate ? (signer ?? links[0]?.name ?? external) : null,
    is_ca: certificate?.ca ?? false,
    rotating: version.transitional !== undefined,
    ...timing,
  };
}
