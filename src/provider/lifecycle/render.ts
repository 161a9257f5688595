import type { Plan } from "../../framework/definitions.js";
import type { Pending } from "../../framework/schema.js";
import { mapValues, unknown } from "../../framework/values.js";
import { revisionOf } from "../../secrets/fingerprint.js";
import { nextRotation } from "../../secrets/rotation.js";
import { sameSchedule, scheduleOf } from "./comparisons.js";
import type { StagingDecision, UpdateDecision } from "./decision.js";
import type { Schedule, UpdateFacts } from "./facts.js";
import type { Edit, ResourceKind } from "./kind.js";
import { describeReason } from "./messages.js";
import type { ManagedSchema, ManagedState } from "./schema.js";

type Computed = NonNullable<Plan<ManagedSchema>["computed"]>;

// A plan for a new version shows these attributes as unknown, so that consumers are updated in the same apply.
const newVersion = {
  id: unknown,
  fingerprint: unknown,
  revision: unknown,
  signature: unknown,
  version_created_at: unknown,
} as const;

const nextRotationOf = ({ rotate_interval, renew_before }: Pending<Schedule>) =>
  rotate_interval || renew_before ? unknown : null;

export function renderCreation(config: Pending<Schedule>): Computed {
  return { exists: true, next_rotation_at: nextRotationOf(config), rotation_reason: "new resource" };
}

export function renderUpdate(
  kind: ResourceKind,
  decision: UpdateDecision,
  facts: UpdateFacts,
  { config, prior, notes }: Edit<ManagedSchema>,
): Computed {
  const metadata = notes.storedMetadata ?? prior.metadata;
  const replacing = (why: string) => `${why}; replaces version ${prior.id}`;
  if (decision.do === "write" || decision.do === "defer") {
    return {
      ...newVersion,
      ...mapValues(kind.publicAttributes ?? {}, () => unknown),
      last_generation: unknown,
      next_rotation_at: nextRotationOf(config),
      metadata,
      rotation_reason: decision.do === "write" ? replacing(describeReason(decision.because)) : unknown,
    };
  }
  if (facts.change !== "arguments") return {};

  const schedule = sameSchedule(facts.config, prior)
    ? {}
    : { next_rotation_at: nextRotation({ ...prior, ...scheduleOf(facts.config) })?.at ?? null };
  if (decision.do === "relabelCopy")
    return { ...newVersion, ...schedule, rotation_reason: replacing("metadata changed, value unchanged") };
  return { ...schedule, metadata };
}

/** The next revision follows from the last, because apply plans again and must come to the same number. */
export function renderStaging({ resends, endsStaging }: StagingDecision, prior: ManagedState): Computed {
  const revision = resends ? revisionOf(`${prior.revision} ${prior.id}`) : prior.revision;
  return endsStaging ? { ...newVersion, revision } : { revision };
}
