import type { Call, Plan } from "../../framework/definitions.js";
import type { Pending } from "../../framework/schema.js";
import { mapValues, unknown } from "../../framework/values.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { parseOwnedId } from "../../secrets/owned-keys.js";
import { nextRotation, type RotationFacts, unixSeconds } from "../../secrets/rotation.js";
import { connected, type Session } from "../session.js";
import { checkedPublicParts, describeVersion } from "../version-attributes.js";
import { sameSchedule, scheduleOf } from "./decide-update.js";
import type { UpdateDecision } from "./decision.js";
import { nextRevision } from "./delivery.js";
import type { Schedule, UpdateFacts } from "./facts.js";
import type { Edit, ResourceKind } from "./kind.js";
import { describeReason } from "./messages.js";
import type { ManagedSchema } from "./schema.js";

// What state shows of a version, and what a plan shows of a decision.

/** A null `last_generation` in the schedule starts the rotation interval again, from when this version was written. */
export function attributesOf(
  kind: ResourceKind,
  version: SecretVersion,
  schedule: Pick<RotationFacts, "rotate_interval"> & Partial<RotationFacts>,
  call: Call & Session,
) {
  const described = describeVersion(version, connected(call).fingerprint);
  const parts = kind.publicAttributes && checkedPublicParts(version, call.report);
  const shown = mapValues(kind.publicAttributes ?? {}, (part) => parts?.[part] ?? null);
  const last_generation = schedule.last_generation ?? unixSeconds(version.createdAt);
  const rotation = nextRotation({ ...schedule, ...shown, last_generation });
  return {
    ...described,
    ...shown,
    // Generated configuration repeats `metadata`, and an owner of keys may not set any, so its state shows none.
    metadata: parseOwnedId(version.id) ? {} : described.metadata,
    ...(kind.isPlaceholder && { filled: !version.isUnfilled }),
    last_generation,
    signature: described.fingerprint,
    next_rotation_at: rotation?.at ?? null,
  };
}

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
  edit: Edit<ManagedSchema>,
): Computed {
  const { prior, notes } = edit;
  const revision = decision.resends ? nextRevision(prior) : prior.revision;
  return {
    // Hosts apply an update only if the plan changes something.
    ...((notes.recipe === "missing" || notes.delivery === "new") && { rotation_reason: unknown }),
    ...(decision.endsStaging && newVersion),
    revision,
    ...renderValue(kind, decision, facts, edit),
  };
}

function renderValue(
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
