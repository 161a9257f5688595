import type { Credential } from "../secrets/credential.js";
import { certificateOf, isSameCertificate, isSignedBy } from "../secrets/inspection.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import type { Authorities } from "../stores/abilities.js";
import type { StartProgress } from "../stores/progress.js";
import type { CurrentVersion, Store } from "../stores/store.js";
import { describeDependents } from "./ca/dependents.js";
import { readHierarchy } from "./ca/hierarchy.js";

/**
 * A CA may not be replaced while it is mid-rotation, or signs other certificates. Those that `successor` has signed are
 * no obstacle, since going back to it mends them.
 */
export async function requireNotInUse(
  { authorities }: Store,
  version: CurrentVersion,
  startProgress: StartProgress,
  successor?: Credential,
): Promise<void> {
  const dependents =
    authorities && version.type === "certificate"
      ? await dependentsOf(authorities, version, startProgress, successor)
      : [];
  if (dependents.length === 0 && !version.transitional) return;
  const users = dependents.length > 0 ? ` It has signed ${describeDependents(dependents)}.` : "";
  throw new UserError(
    `${quoted(version.name)} is a CA that is in use, ` +
      `and replacing it at a stroke would break trust in its certificates.${users} Use "credhub-tf rotate-ca".`,
  );
}

async function dependentsOf(
  authorities: Authorities,
  version: CurrentVersion,
  startProgress: StartProgress,
  successor: Credential | undefined,
) {
  // Node does not count a CA whose key usage leaves out signing, but CredHub signs with it.
  const maySign = certificateOf(version)?.ca || (await authorities.versions(version.name))[0]?.isMarkedAsCa;
  if (!maySign) return [];
  const { top, members, others } = await readHierarchy(authorities, version.name, startProgress);
  const children = members.filter((member) => member !== top && member.parent === top);
  const unlinked = others.filter(({ active }) => isSignedBy(active, version) && !isSameCertificate(active, version));
  return [
    ...[...children, ...unlinked]
      .filter(({ active }) => !successor || !isSignedBy(active, successor))
      .map(({ name }) => ({ name, isReadable: true })),
    ...top.unreadableChildren.map((name) => ({ name, isReadable: false })),
  ];
}
