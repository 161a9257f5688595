import type { Credential } from "../../secrets/credential.js";
import { certificateOf, isSignedBy } from "../../secrets/inspection.js";
import { parseCertificates, publicParts } from "../../secrets/public-parts.js";
import { printable, quoted, shellWord } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { type Dependent, describeDependents, describeReissues } from "./dependents.js";
import type { Hierarchy, Member } from "./hierarchy.js";
import { hasMetadata } from "./metadata.js";
import { credentialFor, holds, type Successor } from "./successor.js";

export type StepName = "stage" | "switch" | "reissue" | "retire";

export interface Step {
  name: StepName;
  /** In the order in which they are changed. */
  members: Member[];
  /** What to stage for the top CA, if it is not to be generated. */
  upload?: Credential | undefined;
}

export interface Wishes {
  /** Any other next step is refused, so that a repeated job cannot run ahead. */
  expected?: StepName | undefined;
  successor?: Successor | undefined;
}

export const newVersionOf = ({ phase, active, transitional }: Member) =>
  phase === "staged" && transitional ? transitional : active;

/** A version that was staged from files is not on record as a CA until it has been set in the ordinary way. */
export const awaitsSetting = (member: Member) =>
  member.phase !== "steady" && newVersionOf(member).isMarkedAsCa === false;

/** Judged from the server alone, so a step that was interrupted is simply found again, with what is left of it. */
export function nextStep(hierarchy: Hierarchy, { expected, successor }: Wishes): Step {
  const { top, members, others } = hierarchy;
  const authorities = members.filter(({ isAuthority }) => isAuthority);
  if (top.phase === "steady") {
    // Staging carries lost metadata forward too, so a job that asks for it is not held up.
    const unlabelled = members.filter((member) => member !== top && lostMetadata(member));
    if (unlabelled.length > 0 && expected !== "stage") return { name: "retire", members: unlabelled };
    requireReadyToStart(hierarchy, successor);
  } else if (successor && !holds(newVersionOf(top), successor)) {
    throw new UserError(
      `${quoted(top.name)} is being rotated to another certificate than the one given. Leave out --certificate and --private-key to finish that rotation first.`,
    );
  }

  const unstaged = new Set([...(top.phase === "steady" ? [top] : []), ...authorities.filter(hasLostSigner)]);
  for (const member of authorities) {
    const { parent } = member;
    if (member === top || member.phase !== "steady" || !parent || !member.isReissuable) continue;
    if (unstaged.has(parent) || !wasIssuedUnder(member.active, newVersionOf(parent))) unstaged.add(member);
  }
  const upload = successor && unstaged.has(top) ? credentialFor(successor, top) : undefined;
  if (unstaged.size > 0) return { name: "stage", members: [...unstaged], upload };

  // From the bottom up: changing a CA can make the server copy its children's newest versions.
  const staged = authorities.filter((member) => member.phase === "staged" || awaitsSetting(member)).reverse();
  if (staged.length > 0) return { name: "switch", members: staged };

  const isStale = ({ parent, active, isAuthority }: Member) =>
    !isAuthority && parent && !wasIssuedUnder(active, parent.active);
  const stale = members.filter((member) => isStale(member) && member.isReissuable);
  if (stale.length > 0) return { name: "reissue", members: stale };

  const retiring = authorities.filter(({ phase }) => phase === "switched").reverse();
  requireNoDependents(retiring, [...members, ...others]);
  return { name: "retire", members: retiring };
}

/** Whether a generated version was staged under a version of its CA that has since been abandoned. */
function hasLostSigner({ phase, transitional: staged, parent }: Member): boolean {
  if (phase !== "staged" || !staged?.generated || !parent) return false;
  return ![parent.active, parent.transitional].some((signer) => signer && isSignedBy(staged, signer));
}

/** The signature alone cannot tell two versions of a CA apart if they have the same key. */
function wasIssuedUnder(version: Credential, authority: Credential): boolean {
  const [recorded] = parseCertificates(publicParts(version).ca);
  const namesAnother = recorded !== undefined && recorded.fingerprint256 !== certificateOf(authority)?.fingerprint256;
  return isSignedBy(version, authority) && !namesAnother;
}

/** Only a certificate that a rotation must be able to write anyway can hold up the next one. */
const lostMetadata = (member: Member) =>
  member.phase === "steady" && member.isReissuable && hasMetadata(member) && !hasMetadata(member.active);

function requireReadyToStart({ top, members, formerChildren }: Hierarchy, successor: Successor | undefined): void {
  // An uploaded intermediate has to be replaced after its own CA has switched, or that CA could never retire.
  const followsParent = successor !== undefined && top.parent?.phase === "switched";
  const related = [...members.filter(({ isAuthority }) => isAuthority), ...formerChildren];
  const busy = [...related, followsParent ? undefined : top.parent].find(
    (member) => member && member.phase !== "steady",
  );
  if (busy)
    throw new UserError(
      `${quoted(busy.name)} is being rotated. Finish that first: credhub-tf rotate-ca ${printable(shellWord(busy.name))}`,
    );
  if (successor && holds(top.active, successor)) {
    throw new UserError(
      `${quoted(top.name)} already has the certificate that was given, so there is nothing to rotate to. Give a newer one.`,
    );
  }
  if (!successor && !top.isReissuable) {
    throw new UserError(
      `${quoted(top.name)} was set by hand, so no new version is generated for it. Give the new one with --certificate FILE and --private-key FILE.`,
    );
  }
}

function requireNoDependents(retiring: Member[], everything: Member[]): void {
  const versionsInUse = (member: Member) =>
    member.transitional && !retiring.includes(member) ? [member.active, member.transitional] : [member.active];
  const dependents = retiring.flatMap(({ name, active, transitional: old, unreadableChildren }) => {
    // A CA that was renewed with the same key and subject still vouches for all that the old version signed.
    const isCovered = (version: Credential) =>
      isSignedBy(version, active) && certificateOf(version)?.issuer === certificateOf(active)?.subject;
    const needsOld = (version: Credential) => old !== undefined && isSignedBy(version, old) && !isCovered(version);
    const signed = everything.filter((member) => member.name !== name && versionsInUse(member).some(needsOld));
    return [
      ...signed.map((member) => ({ name: member.name, isReadable: true, place: member.active.generatedInto })),
      ...unreadableChildren.map((child) => ({ name: child, isReadable: false, place: undefined })),
    ];
  });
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
  return `These may still depend on it: ${describeDependents(dependents)}. They cannot be reissued from here. ${remedy}.`;
}
