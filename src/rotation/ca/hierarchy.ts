import type { SecretVersion } from "../../secrets/credential.js";
import { certificateOf, isSameCertificate, wasSetByHand } from "../../secrets/inspection.js";
import type { JsonObject } from "../../secrets/json.js";
import { parseCertificates, publicParts } from "../../secrets/public-parts.js";
import type { RecipeRecord } from "../../secrets/records.js";
import { isReservedName } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import type { Authorities, CertificateVersion } from "../../stores/abilities.js";
import { readEach } from "../../stores/bulk.js";
import { hasCode } from "../../stores/errors.js";
import type { StartProgress } from "../../stores/progress.js";

/** A member is one certificate, with its place in a rotation as the server shows it. */
export interface Member {
  name: string;
  parent: Member | undefined;
  isAuthority: boolean;
  isReissuable: boolean;
  active: CertificateVersion;
  transitional: CertificateVersion | undefined;
  /** The transitional version is the new one while a member is `staged`, and the old one once it has `switched`. */
  phase: "steady" | "staged" | "switched";
  /** The active version should have this metadata, even if it is a copy that the server made without any. */
  metadata: JsonObject | null;
  /** A member has a recipe here only if the server has no link from it to its CA, and so cannot reissue it. */
  recipe?: RecipeRecord | undefined;
  /** Unreadable children are looked up only for the CAs among a hierarchy's members. */
  unreadableChildren: string[];
}

export interface Hierarchy {
  top: Member;
  /** The members are the top and all certificates below it, and each comes after its signer. */
  members: Member[];
  /**
   * Every other certificate is kept too, since one that was set with its CA's PEM has no recorded signer, and yet may
   * depend on the top.
   */
  others: Member[];
  /** The server still takes these others for a member's children, and so copies them whenever that member changes. */
  formerChildren: Member[];
}

export async function readHierarchy(
  authorities: Authorities,
  topName: string,
  startProgress: StartProgress,
): Promise<Hierarchy> {
  const { nameKey } = authorities;
  const listed = (await authorities.list()).filter(({ name }) => !isReservedName(name));
  const progress = startProgress("Reading certificates", listed.length);
  const readable = await readEach(listed, async ({ name, signer }) => {
    const versions = await readableVersions(authorities, name);
    const member = memberOf(versions);
    progress.step();
    if (!member) return [];
    // A copy that was restored or published after its CA had switched could not be linked, but its recipe names the CA.
    const copies = signer ? [] : versions.filter((version) => isSameCertificate(version, member.active));
    member.recipe = copies.find(({ records }) => records?.recipe?.ca)?.records?.recipe;
    return [{ member, signer: signer ?? member.recipe?.ca }];
  }).finally(progress.done);

  const all = readable.flat().map(({ member }) => member);
  const byName = new Map(all.map((member) => [nameKey(member.name), member]));
  for (const { member, signer } of readable.flat()) member.parent = byName.get(nameKey(signer ?? ""));
  const top = byName.get(nameKey(topName));
  if (!top?.isAuthority)
    throw new UserError(`${quoted(topName)} is not a CA. Use "credhub-tf rotate" for other secrets.`);

  const members = new Set([top]);
  const children = new Set<string>();
  for (const signer of members) {
    if (!signer.isAuthority) continue;
    for (const member of all) if (member.parent === signer) members.add(member);
    const signs = (await authorities.linksOf(signer.name)).signs.filter((name) => !isReservedName(name));
    signer.unreadableChildren = signs.filter((name) => !byName.has(nameKey(name)));
    for (const name of signs) children.add(nameKey(name));
  }
  const others = all.filter((member) => !members.has(member));
  return {
    top,
    members: [...members],
    others,
    formerChildren: others.filter(({ name }) => children.has(nameKey(name))),
  };
}

function memberOf(versions: CertificateVersion[]): Member | undefined {
  const transitional = versions.find((version) => version.transitional);
  const active = versions.find((version) => !version.transitional) ?? transitional;
  if (!active) return undefined;
  // A server that concatenates CAs copies a certificate to new versions, so its first version gives its age.
  const fingerprints = new Map(versions.map((version) => [version, certificateOf(version)?.fingerprint256]));
  const holding = (one: CertificateVersion) => (other: CertificateVersion) =>
    fingerprints.get(other) === fingerprints.get(one);
  const firstSeen = (version: CertificateVersion) => versions.findLastIndex(holding(version));
  const phaseWith = (other: CertificateVersion) => (firstSeen(other) < firstSeen(active) ? "staged" : "switched");
  return {
    name: active.name,
    parent: undefined,
    isAuthority: active.isMarkedAsCa === true || certificateOf(active)?.ca === true,
    isReissuable: !wasSetByHand(active, versions),
    active,
    transitional,
    phase: transitional ? phaseWith(transitional) : "steady",
    metadata: metadataOf(versions.filter(holding(active))),
    unreadableChildren: [],
  };
}

/** Versions come newest first. A certificate that is missing, or that this identity may not read, has none. */
function readableVersions(authorities: Authorities, name: string) {
  return authorities.versions(name).catch((error: unknown) => {
    if (hasCode(error, "not_found", "forbidden")) return [];
    throw error;
  });
}

export const hasMetadata = ({ metadata }: Pick<SecretVersion, "metadata">) => Object.keys(metadata ?? {}).length > 0;

const trustsTwoVersions = (version: SecretVersion) => parseCertificates(publicParts(version).ca).length > 1;

/**
 * The copies are the versions that hold one certificate, newest first. A server that concatenates CAs drops the
 * metadata when it makes a copy, which it does on entering or leaving a rotation, so an older copy's metadata still
 * counts. Metadata that went missing at any other time was removed on purpose.
 */
function metadataOf(copies: SecretVersion[]): JsonObject | null {
  const index = copies.findIndex(hasMetadata);
  const [labelled, next] = [copies[index], copies[index - 1]];
  if (!labelled) return null;
  return !next || trustsTwoVersions(labelled) || trustsTwoVersions(next) ? labelled.metadata : null;
}
