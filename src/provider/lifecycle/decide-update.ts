import { isDeepStrictEqual } from "node:util";
import { decideTypeClash } from "./decide-creation.js";
import { type Notice, type Reason, refuse, type UpdateDecision, type WithNotices } from "./decision.js";
import { gentlerOf } from "./destroy-policy.js";
import type {
  EditFacts,
  GeneratedValueFacts,
  RenameFacts,
  Schedule,
  SuppliedValueFacts,
  UpdateFacts,
} from "./facts.js";
import { hasDrifted } from "./notes.js";

export function decideUpdate(facts: UpdateFacts): WithNotices<UpdateDecision> {
  if (facts.change === "unknown") return { do: "defer" };
  return facts.change === "name" ? decideRename(facts) : withDelivery(facts, decideEdit(facts));
}

/** Many providers save a failed update as done, so a version is sent again until it is delivered, or published. */
function withDelivery(facts: EditFacts, update: WithNotices<UpdateDecision>): WithNotices<UpdateDecision> {
  const { stage, config, notes, uncheckedDeadline: since } = facts;
  if (update.do === "refuse") return update;
  if (stage === "pending" && !config.staged) return refuse({ is: "still-pending" });
  const keepsVersion = update.do !== "write" && update.do !== "relabelCopy";
  const resends = keepsVersion && (stage === "pending" || notes.delivery === "failed");
  const notices = [...(update.notices ?? [])];
  if (stage === "pending") notices.push({ is: "unpublished", isSentAgain: resends });
  else if (resends) notices.push({ is: "undelivered" });
  else if (keepsVersion && since) notices.push({ is: "overdue-unchecked", since });
  return { ...update, resends, endsStaging: stage !== undefined && !config.staged, notices };
}

function decideRename(facts: RenameFacts): WithNotices<UpdateDecision> {
  const { newName, keys, target, policy, configuredPolicy = policy } = facts;
  if (keys === "unknown") return refuse({ is: "keys-unknown" });
  if (keys === "overlapping") return { ...refuse({ is: "keys-overlap" }), isAboutTarget: true };
  // During apply, a taken name or a wrong type would be found only after the old resource had been destroyed.
  if (target?.onExists === "fail") return { ...refuse({ is: "name-taken" }), isAboutTarget: true };
  const clash = target && decideTypeClash(target, target.storedType);
  if (clash) return { ...clash, isAboutTarget: true };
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
  if (!reason)
    return decideMetadata(facts, notes.recipe === "missing" ? [...notices, { is: "recipe-missing" }] : notices);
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

/** A verdict has a reason if the value's arguments, or a version written elsewhere, call for a new version. */
interface ValueVerdict {
  reason?: Reason | undefined;
  notices?: Notice[];
}

function decideGeneratedValue({ config, prior, notes }: EditFacts, value: GeneratedValueFacts): ValueVerdict {
  if (notes.imported) {
    if (value.unmet.length > 0) return { reason: { is: "import-unmet", names: value.unmet } };
    // A written configuration lacks the import's triggers, so its first plan only records the arguments.
    if (!isDeepStrictEqual(config.rotation_triggers, prior.rotation_triggers)) return {};
  }
  // An import that gets here had an empty first plan, so its state holds the configuration's duration, and an edit of
  // that counts. An edited signer does not: it may only be spelt another way, and a refresh notices if it is another.
  const names = notes.imported ? value.unverifiable.filter((name) => name === "duration") : value.edited;
  if (names.length > 0) return { reason: { is: "arguments-changed", names } };
  if (notes.midRotation) return {};
  if (notes.signerIsChanging) return { reason: { is: "signer-changing" } };
  if (notes.signerChanged) return { reason: { is: "signer-changed" } };
  return hasDrifted(notes, prior.id) && config.on_drift === "repair" ? { reason: { is: "drifted" } } : {};
}

function decideSuppliedValue({ config, prior, notes }: EditFacts, value: SuppliedValueFacts): ValueVerdict {
  const { inputVersion, isEdited } = value;
  const isDrifted = hasDrifted(notes, prior.id);
  const adoptsDrift = config.on_drift === "adopt";
  if (!value.hasInput) return {};

  if (inputVersion !== "unset" && notes.imported) return { notices: [{ is: "left-imported" }] };
  if (inputVersion === "changed") return { reason: { is: "input-version-changed" } };
  if (inputVersion === "same") {
    if (value.type !== prior.type?.toLowerCase()) return { reason: { is: "type-changed" } };
    if (!isDrifted || adoptsDrift) return {};
    // The input may be random on each run, so it is written again only for those who ask for a repair by name.
    return config.on_drift === "repair" ? { reason: { is: "drifted" } } : { notices: [{ is: "left-pinned" }] };
  }

  if ((isEdited === false && !isDrifted) || value.isCurrent) return {};
  if (isEdited || !isDrifted) return { reason: { is: "value-changed" } };
  if (!adoptsDrift) return { reason: { is: "value-drifted" } };
  // No hash of a write-only input is kept, so an edit shows only against the version that this resource last wrote.
  if (isEdited === false || value.isLastWritten) return {};
  return value.isLastWritten === false
    ? { reason: { is: "value-changed" } }
    : { notices: [{ is: "left-unverifiable" }] };
}

type TextMap = Record<string, string> | null | undefined;

/** An unset map is the same as an empty one. */
export function sameMap(a: TextMap, b: TextMap): boolean {
  const entries = Object.entries(a ?? {});
  return entries.length === Object.keys(b ?? {}).length && entries.every(([key, value]) => b?.[key] === value);
}

/** State that is inherited from orange-cloudfoundry/credhub holds `""` for an unset duration. */
export const scheduleOf = ({ rotate_interval, renew_before }: Schedule): Required<Schedule> => ({
  rotate_interval: rotate_interval || null,
  renew_before: renew_before || null,
});

export function sameSchedule(a: Schedule, b: Schedule): boolean {
  return JSON.stringify(scheduleOf(a)) === JSON.stringify(scheduleOf(b));
}
