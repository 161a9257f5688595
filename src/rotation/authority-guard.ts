import { describeLeaves, findLeaves, needing } from "../managed/ca/leaves.js";
import { isAuthority } from "../managed/ca/record.js";
import { signerOf } from "../managed/reading.js";
import type { Credential, SecretVersion } from "../secrets/credential.js";
import { certificateOf, isSameCertificate, isSignedBy } from "../secrets/inspection.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import type { Authorities } from "../stores/abilities.js";
import { orUnreadable } from "../stores/errors.js";
import type { StartProgress } from "../stores/progress.js";
import type { CurrentVersion, Store } from "../stores/store.js";
import { readHierarchy } from "./ca/hierarchy.js";

/**
 * A CA may not be replaced while it is mid-rotation, or signs other certificates. Those that `successor` has signed are
 * no obstacle, since going back to it mends them.
 */
export async function requireNotInUse(
  store: Store,
  version: CurrentVersion,
  startProgress: StartProgress,
  successor?: Credential,
): Promise<void> {
  const { authorities } = store;
  const dependents =
    authorities && version.type === "certificate"
      ? await dependentsOf(authorities, version, startProgress, successor)
      : [];
  if (dependents.length === 0 && !version.transitional && isAuthority(version))
    dependents.push(...(await findLeaves(store, version, needing(version, successor))).leaves);
  if (dependents.length === 0 && !version.transitional) return;
  const users = dependents.length > 0 ? ` It has signed ${describeLeaves(dependents)}.` : "";
  throw new UserError(
    `${quoted(version.name)} is a CA that is in use, ` +
      `and replacing it at a stroke would break trust in its certificates.${users} Use "credhub-tf rotate-ca".`,
  );
}

/**
 * A certificate may go back only to one that its CA's active version signed. Any other is about to lose its trust, or
 * has lost it, and CredHub would not link it to the CA. The result is the CA's name, if it is known.
 */
export async function requireActiveSigner(store: Store, current: SecretVersion, source: SecretVersion) {
  if (source.type !== "certificate" || isSignedBy(source, source)) return undefined;
  const signer = source.records?.recipe?.ca ?? (await signerOf(store, current));
  const authority = signer && (await orUnreadable(store.read(signer)));
  if (!authority || isSignedBy(source, authority)) return signer;
  throw new UserError(
    `That version of ${quoted(current.name)} was not signed by the active version of its CA ${quoted(authority.name)}, ` +
      'so nothing was written. Choose a later one with --to, or get a new certificate with "credhub-tf rotate".',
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
