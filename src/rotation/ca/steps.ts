import type { Credential } from "../../secrets/credential.js";
import { certificateOf, isSignedBy } from "../../secrets/inspection.js";
import { parseCertificates, publicParts } from "../../secrets/public-parts.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { type Hierarchy, hasMetadata, type Member } from "./hierarchy.js";
import { requireNoDependents, requireReadyToStart } from "./refusals.js";
import { credentialFor, isSuccessor, type Successor } from "./successor.js";

export type StepName = "stage" | "switch" | "reissue" | "retire";

export interface Step {
  name: StepName;
  /** The members are listed in the order in which they are changed. */
  members: Member[];
  /** The top CA stages this value, if one is given, in place of a generated one. */
  upload?: Credential | undefined;
}

export interface StepOptions {
  /** Any other next step is refused, so that a repeated job cannot run ahead. */
  expected?: StepName | undefined;
  successor?: Successor | undefined;
}

export const newVersionOf = ({ phase, active, transitional }: Member) =>
  phase === "staged" && transitional ? transitional : active;

/** A version that was staged from files is not on record as a CA until it has been set in the ordinary way. */
export const awaitsSetting = (member: Member) =>
  member.phase !== "steady" && newVersionOf(member).isMarkedAsCa === false;

/** The step follows from the server alone, so one that was interrupted is found again, with what is left of it. */
export function nextStep(hierarchy: Hierarchy, { expected, successor }: StepOptions): Step {
  const { top, members, others } = hierarchy;
  const authorities = members.filter(({ isAuthority }) => isAuthority);
  if (top.phase === "steady") {
    // Staging carries lost metadata forward too, so a job that expects the stage step need not restore it first.
    const unlabelled = members.filter((member) => member !== top && lostMetadata(member));
    if (unlabelled.length > 0 && expected !== "stage") return { name: "retire", members: unlabelled };
    requireReadyToStart(hierarchy, successor);
  } else if (successor && !isSuccessor(newVersionOf(top), successor)) {
    throw new UserError(
      `${quoted(top.name)} is being rotated to another certificate than the one given. ` +
        "Leave out --certificate and --private-key to finish that rotation first.",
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

  // CAs switch from the bottom up, because changing one can make the server copy its children's newest versions.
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

/** A generated version has lost its signer if it was staged under a version of its CA that was since abandoned. */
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

/** Lost metadata holds up the next rotation only on a reissuable certificate, which a rotation must write anyway. */
const lostMetadata = (member: Member) =>
  member.phase === "steady" && member.isReissuable && hasMetadata(member) && !hasMetadata(member.active);
