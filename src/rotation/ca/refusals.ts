import { describeLeaves, type Leaf, mostNamed, needing } from "../../managed/ca/leaves.js";
import { printable, quoted, shellWord } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import type { Hierarchy, Member } from "./hierarchy.js";
import { isSuccessor, type Successor } from "./successor.js";

/** A rotation starts only if no related CA is in the middle of one, and there is a new version to rotate to. */
export function requireReadyToStart(
  { top, members, formerChildren }: Hierarchy,
  successor: Successor | undefined,
): void {
  // An uploaded intermediate has to be replaced after its own CA has switched, or that CA could never retire.
  const followsParent = successor !== undefined && top.parent?.phase === "switched";
  const related = [...members.filter(({ isAuthority }) => isAuthority), ...formerChildren];
  const busy = [...related, followsParent ? undefined : top.parent].find(
    (member) => member && member.phase !== "steady",
  );
  if (busy)
    throw new UserError(
      `${quoted(busy.name)} is being rotated. ` +
        `Finish that first: credhub-tf rotate-ca ${printable(shellWord(busy.name))}`,
    );
  if (successor && isSuccessor(top.active, successor)) {
    throw new UserError(
      `${quoted(top.name)} already has the certificate that was given, so there is nothing to rotate to. ` +
        "Give a newer one.",
    );
  }
  if (!successor && !top.isReissuable) {
    throw new UserError(
      `${quoted(top.name)} was set by hand, so no new version is generated for it. ` +
        "Give the new one with --certificate FILE and --private-key FILE.",
    );
  }
}

/** A CA's old version stays trusted for as long as a certificate in use, or one that cannot be read, may need it. */
export function requireNoDependents(retiring: Member[], everything: Member[]): void {
  const versionsInUse = (member: Member) =>
    member.transitional && !retiring.includes(member) ? [member.active, member.transitional] : [member.active];
  const dependents = retiring.flatMap(({ name, active, transitional: old, unreadableChildren }) => {
    const needsOld = old ? needing(old, active) : () => false;
    const signed = everything.filter((member) => member.name !== name && versionsInUse(member).some(needsOld));
    return [
      ...signed.map((member) => ({ name: member.name, isReadable: true, place: member.active.generatedInto })),
      ...unreadableChildren.map((child) => ({ name: child, isReadable: false, place: undefined })),
    ];
  });
  refuseToRetire(dependents);
}

/** A dependent has a place if it was generated into keys of a map. */
export type Dependent = Leaf & { place?: { map: string; key: string } | undefined };

export function refuseToRetire(dependents: Dependent[]): void {
  if (dependents.length === 0) return;
  const others = dependents.filter(({ place }) => !place);
  const sentences = [
    "The old CA was not retired.",
    others.length > 0 && describeUnreissuable(others),
    describeReissues(dependents.flatMap(({ place }) => place ?? [])),
    "Then run this command again.",
  ];
  throw new UserError(sentences.filter(Boolean).join(" "));
}

function describeUnreissuable(dependents: Dependent[]): string {
  const remedy = dependents.every(({ isReadable }) => isReadable)
    ? "Replace or delete them"
    : "Grant this identity read and write on those that it may not read, and replace or delete the others";
  return `These may still depend on it: ${describeLeaves(dependents)}. They cannot be reissued from here. ${remedy}.`;
}

/** A rotation passes over certificates that are kept in keys of a map, so the user is told how to reissue them. */
function describeReissues(places: { map: string; key: string }[]): string | undefined {
  if (places.length === 0) return undefined;
  const commands = places
    .slice(0, mostNamed)
    .map(({ map, key }) => `"${printable(["credhub-tf", "rotate", map, "--key", key].map(shellWord).join(" "))}"`);
  const rest = places.length > mostNamed ? ` The next run names ${places.length - mostNamed} more.` : "";
  return (
    "Generated certificates that are kept in keys of a map still depend on it. " +
    `Apply their resources, or reissue them with ${commands.join(", ")}, and deploy them.${rest}`
  );
}
