import type { SecretVersion } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import { wholeIdOf } from "../../secrets/owned-keys.js";
import { timestamp } from "../../secrets/text.js";
import type { CurrentVersion, Rules } from "../../stores/store.js";
import type { Chain, Link } from "./chains.js";

export interface Row {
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
  /** Since this time, an apply has left consumers without the current version. */
  undelivered_since: string | null;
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
  undeliveredSince: string | undefined;
  keys?: string;
}

const onOneLine = (distinguishedName: string) => distinguishedName.replaceAll("\n", ", ");

export function rowOf(
  { version, signer, pending, keys, undeliveredSince }: Surveyed,
  chain: Chain | undefined,
  rules: Rules,
): Row {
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
    version: rules.versionLabel(wholeIdOf(version.id)) ?? version.id,
    staged_id: pending?.id ?? null,
    undelivered_since: undeliveredSince ?? null,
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
