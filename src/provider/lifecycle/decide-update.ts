import { sameMap, sameSchedule } from "./comparisons.js";
import { decideTypeClash } from "./decide-creation.js";
import { decideGeneratedValue, decideSuppliedValue, type ValueVerdict } from "./decide-value.js";
import { type Notice, type Reason, refuse, type UpdateDecision, type WithNotices } from "./decision.js";
import { gentlerOf } from "./destroy-policy.js";
import type { EditFacts, RenameFacts, SigningFacts, UpdateFacts } from "./facts.js";

export function decideUpdate(facts: UpdateFacts): WithNotices<UpdateDecision> {
  if (facts.change === "unknown") return { do: "defer" };
  return facts.change === "name" ? decideRename(facts) : decideEdit(facts);
}

/**
 * A CA gets its new value whatever it has signed, since the configuration asks for that. The plan only warns of the
 * certificates that stay on the old version.
 */
export function decideSigning({ leftBehind }: SigningFacts): WithNotices<{ do: "write" }> {
  return { do: "write", notices: leftBehind.length > 0 ? [{ is: "children-left-behind", children: leftBehind }] : [] };
}

function decideRename(facts: RenameFacts): WithNotices<UpdateDecision> {
  const { newName, target, policy, configuredPolicy = policy } = facts;
  // During apply, a taken name or a wrong type would be found only after the old resource had been destroyed.
  if (target?.onExists === "fail") return { ...refuse({ is: "name-taken" }), about: newName };
  const clash = target && decideTypeClash(target, target.storedType);
  if (clash) return { ...clash, about: newName };
  if (policy === "retain") return { do: "replace", removal: null };
  if (!newName) return refuse({ is: "name-unknown" });
  // Under create_before_destroy the destroy sees nothing but state, so it could not follow an edited `on_destroy`.
  if (gentlerOf(policy, configuredPolicy) !== policy) return refuse({ is: "policy-not-applied" });
  return { do: "replace", removal: policy, notices: [{ is: "removal", how: policy, cause: "rename" }] };
}

function decideEdit(facts: EditFacts): WithNotices<UpdateDecision> {
  const { prior, notes, value } = facts;
  const storedType = prior.type?.toLowerCase() ?? value.type;
  const isOtherType = storedType !== value.type;
  if (isOtherType && value.origin === "supplied" && facts.storeFixesType)
    return refuse({ is: "type-fixed", stored: storedType });
  // A write cannot replace a version that is gone, and during apply it would contradict a plan that wrote nothing.
  if (value.origin === "supplied" && value.isVersionGone) return refuse({ is: "version-gone" });

  const { reason, notices = [] } = decideNewVersion(facts);
  if (!reason) return decideMetadata(facts, notices);
  if (notes.midRotation) return refuse({ is: "ca-mid-rotation" });
  if (isOtherType && value.origin === "generated") return refuse({ is: "type-drifted", stored: storedType });
  return { do: "write", because: reason };
}

function decideNewVersion(facts: EditFacts): ValueVerdict {
  const { config, prior, notes, value } = facts;
  const verdict = value.origin === "generated" ? decideGeneratedValue(facts, value) : decideSuppliedValue(facts, value);
  if (verdict.reason) return verdict;

  const notices = verdict.notices ?? [];
  if (notes.imported) {
    const names = sameMap(config.rotation_triggers, prior.rotation_triggers) ? [] : ["rotation_triggers"];
    if (value.origin === "generated") names.push(...value.unverifiable);
    return { notices: names.length > 0 ? [...notices, { is: "recorded-only", names }] : notices };
  }
  const reason = requestedRotation(facts);
  if (value.origin === "supplied" && !value.hasInput) {
    const isWriteWanted = reason !== undefined || value.inputVersion === "changed";
    return { notices: isWriteWanted ? [{ is: "left-ignored" }] : [] };
  }
  return { reason, notices };
}

function requestedRotation({ config, prior, notes }: EditFacts): Reason | undefined {
  if (!sameMap(config.rotation_triggers, prior.rotation_triggers)) return { is: "triggers-changed" };
  if (Boolean(config.changed) !== Boolean(prior.changed))
    return { is: config.changed === null ? "regeneration-pending" : "changed-flipped" };
  // An edit of the schedule writes nothing, because refresh judged by the old schedule. The next refresh judges again.
  if (!notes.due || notes.midRotation || !sameSchedule(config, prior)) return undefined;
  return { is: "due", deadline: notes.due };
}

function decideMetadata(facts: EditFacts, notices: Notice[]): WithNotices<UpdateDecision> {
  const { config, prior, notes, value } = facts;
  if (!config.metadata || sameMap(config.metadata, notes.storedMetadata ?? prior.metadata))
    return { do: "nothing", notices };
  if (facts.storeRelabels) return { do: "relabel", notices };
  if (value.origin === "supplied") return { do: "relabelCopy", notices };
  // A copy of a generated secret would count as set by hand.
  return { do: "nothing", notices: [...notices, { is: "metadata-waits" }] };
}
