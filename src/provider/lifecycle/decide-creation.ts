import { type CreationDecision, type Notice, type Refuse, refuse, type WithNotices } from "./decision.js";
import type { CreationFacts, TakeoverFacts } from "./facts.js";

export function decideCreation(facts: CreationFacts): WithNotices<CreationDecision> {
  const { onExists, isGenerated, existing, trashed, type } = facts;
  if (facts.isHandedOver) return { do: "write" };
  // A resource that adopts takes its secret back from the trash first, unless it would refuse that secret's type.
  if (trashed && !decideTypeClash(facts, trashed.type ?? type)) return { do: "restore" };
  if (!existing) return { do: "write" };
  if (onExists === "fail") return refuse({ is: "name-taken" });
  const clash = decideTypeClash(facts, existing.type);
  if (clash) return clash;
  if (onExists === "overwrite") return { do: "write" };
  if (existing.missingKeys.length > 0) return refuse({ is: "keys-incomplete", missing: existing.missingKeys });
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
