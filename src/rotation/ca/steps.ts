import { isSignedBy } from "../../secrets/inspection.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import type { Authorities } from "../../stores/abilities.js";
import type { Hierarchy, Member } from "./hierarchy.js";

export type StepName = "stage" | "switch" | "reissue" | "retire";

export interface Step {
  name: StepName;
  /** The certificates are listed in the order in which they are changed. */
  members: Member[];
}

const newVersionOf = ({ phase, active, transitional }: Member) =>
  phase === "staged" && transitional ? transitional : active;
const isReissuable = ({ active }: Member) => active.generated !== false;

/** The next step is worked out from the server alone, so an interrupted step is found again with what is left of it. */
export function nextStep({ top, members, others }: Hierarchy): Step {
  const authorities = members.filter(({ isAuthority }) => isAuthority);
  if (top.phase === "steady") requireReadyToStart(top, authorities);

  const unstaged = new Set(top.phase === "steady" ? [top] : []);
  for (const member of authorities) {
    const { parent } = member;
    if (member === top || member.phase !== "steady" || !parent || !isReissuable(member)) continue;
    if (unstaged.has(parent) || !isSignedBy(member.active, newVersionOf(parent))) unstaged.add(member);
  }
  if (unstaged.size > 0) return { name: "stage", members: [...unstaged] };

  // CAs are switched from the bottom up, because changing a CA can make the server copy its children's active versions.
  const staged = authorities.filter(({ phase }) => phase === "staged").reverse();
  if (staged.length > 0) return { name: "switch", members: staged };

  const isStale = ({ parent, active, isAuthority }: Member) =>
    !isAuthority && parent && !isSignedBy(active, parent.active);
  const stale = members.filter((member) => isStale(member) && isReissuable(member));
  if (stale.length > 0) return { name: "reissue", members: stale };

  const retiring = authorities.filter(({ phase }) => phase === "switched").reverse();
  requireNoDependents(retiring, [...members, ...others]);
  return { name: "retire", members: retiring };
}

function requireReadyToStart(top: Member, authorities: Member[]): void {
  const busy = [...authorities, top.parent].find((member) => member && member.phase !== "steady");
  if (busy)
    throw new UserError(
      `${quoted(busy.name)} is being rotated. Finish that first: credhub-tf rotate-ca ${quoted(busy.name)}`,
    );
  if (!isReissuable(top)) {
    throw new UserError(
      `${quoted(top.name)} was set by hand, so no new version is generated for it. ` +
        "Add one as its transitional version, then run this command for the remaining steps.",
    );
  }
}

function requireNoDependents(retiring: Member[], everything: Member[]): void {
  const readable = new Set(everything.map(({ name }) => name.toLowerCase()));
  const dependents = retiring.flatMap(({ name, transitional: old, signs }) => {
    const isInUse = (member: Member) => [member.active, retiring.includes(member) ? undefined : member.transitional];
    const signed = everything.filter(
      (member) => member.name !== name && isInUse(member).some((version) => version && old && isSignedBy(version, old)),
    );
    const hidden = signs.filter((child) => !readable.has(child.toLowerCase()));
    return [
      ...signed.map((member) => quoted(member.name)),
      ...hidden.map((child) => `${quoted(child)} (which may not be read)`),
    ];
  });
  if (dependents.length === 0) return;
  throw new UserError(
    `The old CA was not retired, because these may still depend on it: ${dependents.join(", ")}. ` +
      "They cannot be reissued from here. Replace or delete them, then run this command again.",
  );
}

export function perform(step: StepName, { name, active, metadata }: Member, authorities: Authorities): Promise<void> {
  if (step === "stage" || step === "reissue") return authorities.reissue(name, { staged: step === "stage", metadata });
  return authorities.markTransitional(name, step === "switch" ? active.id : null);
}
