import type { SecretVersion } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import type { JsonObject } from "../../secrets/json.js";
import { isReservedName } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import type { Authorities } from "../../stores/abilities.js";
import { readEach } from "../../stores/bulk.js";
import type { StartProgress } from "../../stores/progress.js";

/** One certificate's place in a rotation, as the server shows it. */
export interface Member {
  name: string;
  parent: Member | undefined;
  isAuthority: boolean;
  active: SecretVersion;
  transitional: SecretVersion | undefined;
  /** `staged`: the transitional version is the new one. `switched`: it is the old one. */
  phase: "steady" | "staged" | "switched";
  metadata: JsonObject | null;
  signs: string[];
}

export interface Hierarchy {
  top: Member;
  /** The members are the top CA and every certificate below it, each listed after its signer. */
  members: Member[];
  /** Every other certificate. One that was set with its CA's PEM has no recorded signer, yet may depend on the top. */
  others: Member[];
}

export async function readHierarchy(
  authorities: Authorities,
  topName: string,
  startProgress: StartProgress,
): Promise<Hierarchy> {
  const listed = (await authorities.list()).filter(({ name }) => !isReservedName(name));
  const progress = startProgress("Reading certificates", listed.length);
  const all = await readEach(listed, async ({ name, signs }) => {
    const children = signs.filter((child) => !isReservedName(child));
    const member = memberOf(name, children, await authorities.versions(name));
    progress.step();
    return member;
  }).finally(progress.done);

  const byName = new Map(all.map((member) => [member.name.toLowerCase(), member]));
  for (const [index, member] of all.entries()) member.parent = byName.get(listed[index]?.signer?.toLowerCase() ?? "");
  const top = byName.get(topName.toLowerCase());
  if (!top?.isAuthority)
    throw new UserError(`${quoted(topName)} is not a CA. Use "credhub-tf rotate" for other secrets.`);

  const members = new Set([top]);
  for (const signer of members) {
    if (signer.isAuthority) for (const member of all) if (member.parent === signer) members.add(member);
  }
  return { top, members: [...members], others: all.filter((member) => !members.has(member)) };
}

function memberOf(name: string, signs: string[], versions: Awaited<ReturnType<Authorities["versions"]>>): Member {
  const transitional = versions.find((version) => version.transitional);
  const active = versions.find((version) => !version.transitional) ?? transitional;
  if (!active) throw new UserError(`${quoted(name)} has no version. Run the command again.`);
  // With CA concatenation the server copies a certificate to new versions, without metadata, so its first version
  // counts.
  const serials = versions.map((version) => certificateOf(version)?.fingerprint256);
  const firstSeen = (version: SecretVersion) => serials.lastIndexOf(certificateOf(version)?.fingerprint256);
  const original = firstSeen(active);
  const phase = !transitional ? "steady" : firstSeen(transitional) < original ? "staged" : "switched";
  const metadata =
    versions.find((version, index) => serials[index] === serials[original] && version.metadata)?.metadata ?? null;
  return {
    name,
    parent: undefined,
    isAuthority: certificateOf(active)?.ca === true,
    active,
    transitional,
    phase,
    metadata,
    signs,
  };
}
