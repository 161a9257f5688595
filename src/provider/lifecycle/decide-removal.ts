import { type Notice, type Refuse, type RemovalDecision, refuse, type WithNotices } from "./decision.js";
import { type DestroyPolicy, gentlerOf } from "./destroy-policy.js";
import type { RemovalFacts, SuccessionFacts, Uses } from "./facts.js";

type PlannedRemoval = WithNotices<Exclude<RemovalDecision, { do: "handOver" }>>;

/**
 * Under create_before_destroy the destroy is planned only during apply. The successor may hold the secret by then, and
 * nothing tells whether the plan that the user saw named the removal, so that is never for good.
 */
export function decideDestroyPlan(
  policy: DestroyPolicy,
  run: { isApplying: boolean; hasCreated: boolean },
): PlannedRemoval {
  if (policy === "retain" || run.hasCreated) return { do: "nothing" };
  const how = run.isApplying ? "trash" : policy;
  return { do: "remove", how, notices: [{ is: "removal", how, cause: "destroy" }] };
}

/** A replacement under the same name removes the secret only if the store cannot put the successor on top of it. */
export function decideSuccession(facts: SuccessionFacts): PlannedRemoval {
  const { policy, configuredPolicy = policy, followsUpdate } = facts;
  const mayKeepValue = facts.successorAdopts && (policy === "retain" || !followsUpdate);
  if (facts.isMidRotation && !mayKeepValue) return refuse({ is: "ca-mid-rotation" });
  if (facts.endsStaging) return refuse({ is: "staging-not-ended" });
  if (facts.canHoldSuccessor) return { do: "nothing" };
  if (policy === "retain" || followsUpdate) return refuse({ is: "type-fixed", stored: facts.storedType });
  if (gentlerOf(policy, configuredPolicy) !== policy) return refuse({ is: "policy-not-applied" });
  return { do: "remove", how: policy, notices: [{ is: "removal", how: policy, cause: "type" }] };
}

/** A secret may not be removed while another resource holds it, or a reader depends on it. */
export function decideClash({ isHeld, isRead }: Uses): Refuse | undefined {
  if (isHeld) return refuse({ is: "held-by-another" });
  return isRead ? refuse({ is: "still-read" }) : undefined;
}

/** A destroy removes nothing that its plan did not announce. */
export function decideRemoval(facts: RemovalFacts): WithNotices<RemovalDecision> {
  const { policy, announced, successor, current } = facts;
  if (!current) return { do: "nothing" };
  if (facts.isHeld) return { do: "nothing", notices: policy === "retain" ? [] : [{ is: "kept-for-another" }] };
  if (policy === "retain") {
    const isToBeWrittenOn = successor !== undefined && !successor.adopts;
    return isToBeWrittenOn ? decideHandOver(facts, current) : { do: "nothing" };
  }

  if (!announced) {
    const notices: Notice[] = successor?.isNameKnown ? [] : [{ is: "kept-unannounced" }];
    return successor ? { notices, ...decideHandOver(facts, current) } : { do: "nothing", notices };
  }
  if (facts.isRead && !successor) return refuse({ is: "still-read" });
  if (facts.isTakenOver) return { do: "nothing", notices: [{ is: "kept-taken-over" }] };
  if (isWrittenSincePlan(facts)) return refuse({ is: "written-since-plan" });
  const how = gentlerOf(policy, announced);
  if (how === "delete" && facts.holdsTrashedKeys)
    return { do: "remove", how: "trash", notices: [{ is: "trashed-for-keys" }] };
  // The resource never held this pending version, so the approved plan did not name it.
  if (facts.hasForeignPending) return { do: "remove", how, pendingHow: "trash", notices: [{ is: "trashed-pending" }] };
  return { do: "remove", how };
}

/** Whatever would stop the successor's write is refused here, while the resource is still in state. */
function decideHandOver(facts: RemovalFacts, current: NonNullable<RemovalFacts["current"]>): RemovalDecision {
  if (isWrittenSincePlan(facts)) return refuse({ is: "written-since-plan" });
  if (current.transitional) return refuse({ is: "ca-mid-rotation" });
  if (!facts.successor?.fitsStoredType) return refuse({ is: "type-fixed", stored: current.type });
  return { do: "handOver" };
}

function isWrittenSincePlan({ planned, current }: RemovalFacts): boolean {
  return current?.active !== planned.active || current.transitional !== planned.transitional;
}
