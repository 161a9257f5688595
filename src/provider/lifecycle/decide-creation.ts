import { type CreationDecision, type Notice, type Refuse, refuse, type WithNotices } from "./decision.js";
import type { CreationFacts, TakeoverFacts } from "./facts.js";

/** A resource that adopts takes its secret back from the trash first, unless it would refuse that secret's type. */
export function shouldRestore(facts: CreationFacts): boolean {
  const { trashed, type, isHandedOver } = facts;
  return !isHandedOver && trashed !== null && !decideTypeClash(facts, trashed.type ?? type);
}

/** A taken name is not refused here, because with `on_exists = "fail"` the write itself refuses it. */
export function decideCreation(facts: CreationFacts): WithNotices<CreationDecision> {
  const { onExists, isGenerated, existing } = facts;
  if (facts.isHandedOver) return { do: "write" };
  const clash = existing && decideTypeClash(facts, existing.type);
  if (clash) return clash;
  if (!existing || onExists !== "adopt") return { do: "write" };
  return adoptionOf(isGenerated, existing.matchesArguments);
}

export function adoptionOf(isGenerated: boolean, matchesArguments: boolean) {
  const notices = adoptionNotices(isGenerated, matchesArguments);
  return { do: "adopt", isOurs: isGenerated || matchesArguments, notices } as const;
}

/**
 * Unless the store fixes types, a secret's type only follows from its keys. Another type then matters only to a
 * generated resource that adopts the value.
 */
export function decideTypeClash(
  { onExists, type, isGenerated, storeFixesType }: TakeoverFacts,
  stored: string,
): Refuse | undefined {
  const typeMatters = storeFixesType || (isGenerated && onExists === "adopt");
  return typeMatters && stored !== type ? refuse({ is: "wrong-type", stored, wanted: type, isGenerated }) : undefined;
}

function adoptionNotices(isGenerated: boolean, matchesArguments: boolean): Notice[] {
  if (isGenerated) return [{ is: matchesArguments ? "adopted-generated" : "adopted-generated-differs" }];
  return matchesArguments ? [] : [{ is: "adopted-value-differs" }];
}
