import { certificateOf, isSameCertificate, isSignedBy } from "../secrets/inspection.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import type { Authorities } from "../stores/abilities.js";
import type { StartProgress } from "../stores/progress.js";
import type { CurrentVersion, Store } from "../stores/store.js";
import { describeDependents } from "./ca/dependents.js";
import { readHierarchy } from "./ca/hierarchy.js";

/** Writes a new generated version of a secret. A CA that signs other certificates, or is mid-rotation, is refused. */
export async function rotateSecret(store: Store, name: string, startProgress: StartProgress) {
  const before = await store.read(name);
  const isAuthority = certificateOf(before)?.ca === true;
  const { authorities } = store;
  const dependents =
    authorities && before.type === "certificate" ? await dependentsOf(authorities, before, startProgress) : [];
  if (dependents.length > 0 || before.transitional) {
    const users = dependents.length > 0 ? ` It has signed ${describeDependents(dependents)}.` : "";
    throw new UserError(
      `${quoted(before.name)} is a CA that is in use, and replacing it at a stroke would break trust in its certificates.${users} Use "credhub-tf rotate-ca".`,
    );
  }
  return { before, after: await store.generator.regenerate(name), isAuthority };
}

async function dependentsOf(authorities: Authorities, version: CurrentVersion, startProgress: StartProgress) {
  // Node does not count a CA whose key usage leaves out signing, but CredHub signs with it.
  const maySign = certificateOf(version)?.ca || (await authorities.versions(version.name))[0]?.isMarkedAsCa;
  if (!maySign) return [];
  const { top, members, others } = await readHierarchy(authorities, version.name, startProgress);
  const children = members.filter((member) => member !== top && member.parent === top);
  const unlinked = others.filter(({ active }) => isSignedBy(active, version) && !isSameCertificate(active, version));
  return [
    ...[...children, ...unlinked].map(({ name }) => ({ name, isReadable: true })),
    ...top.unreadableChildren.map((name) => ({ name, isReadable: false })),
  ];
}
