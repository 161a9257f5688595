import { type CreationDecision, type Notice, refuse, type WithNotices } from "./decision.js";
import type { CreationFacts } from "./facts.js";

/** What creating a resource does to the secret of its name. */
export function decideCreation(facts: CreationFacts): WithNotices<CreationDecision> {
  const { onExists, type, isGenerated, storeFixesType, existing, trashed } = facts;
  if (facts.isHandedOver || onExists !== "adopt") return { do: "write" };

  // Where a type only follows from a secret's keys, a supplied value may go by any type.
  const fits = (stored: string) => stored === type || !(isGenerated || storeFixesType);
  if (trashed && fits(trashed.type ?? type)) return { do: "restore" };
  if (!existing) return { do: "write" };
  if (!fits(existing.type)) return refuse({ is: "wrong-type", stored: existing.type, wanted: type, isGenerated });

  const { matchesArguments } = existing;
  return {
    do: "adopt",
    isOurs: isGenerated || matchesArguments,
    notices: adoptionNotices(isGenerated, matchesArguments),
  };
}

function adoptionNotices(isGenerated: boolean, matchesArguments: boolean): Notice[] {
  if (isGenerated) return [{ is: matchesArguments ? "adopted-generated" : "adopted-generated-differs" }];
  return matchesArguments ? [] : [{ is: "adopted-value-differs" }];
}
