import type { Call, Plan, Stored } from "../../framework/definitions.js";
import { DiagnosticError } from "../../framework/diagnostics.js";
import { isKnown, type Pending } from "../../framework/schema.js";
import { mapValues, unknown } from "../../framework/values.js";
import { withLeadingSlash } from "../../secrets/credential.js";
import { nextRotation, type RotationFacts } from "../../secrets/rotation.js";
import { quoted } from "../../secrets/text.js";
import { orMissing } from "../../stores/errors.js";
import { requireValidName } from "../reading/choose.js";
import { connected, type Session } from "../session.js";
import { sameMap } from "./attributes.js";
import type { Comparison, Family } from "./family.js";
import { readNotes } from "./notes.js";
import { alreadyExists, deletesOnDestroy } from "./ownership.js";
import type { ManagedConfig, ManagedSchema, ManagedState } from "./schema.js";

type Schedule = Pick<RotationFacts, "rotate_interval" | "renew_before">;

// With these unknown, consumers are updated in the same apply.
const newVersion = {
  id: unknown,
  fingerprint: unknown,
  revision: unknown,
  signature: unknown,
  version_created_at: unknown,
} as const;

export async function plan(
  family: Family,
  given: Pending<ManagedConfig>,
  stored: Stored<ManagedSchema> | null,
  call: Call & Session,
): Promise<Plan<ManagedSchema>> {
  family.checkPlan?.(given, call);
  if (given.name !== unknown && call.connection) {
    const { store, ownership } = call.connection;
    requireValidName(given.name, store);
    ownership.plan("hold", given.name);
    // Found out during apply, this would come after the old resource had left state.
    if (!stored && (given.on_exists ?? "fail") === "fail" && ownership.isRetained(given.name))
      throw alreadyExists(given.name);
  }
  const isScheduled = Boolean(given.rotate_interval || ("renew_before" in given && given.renew_before));
  const next_rotation_at = isScheduled ? unknown : null;
  if (!stored) return { computed: { exists: true, next_rotation_at, rotation_reason: "new resource" } };

  const prior = stored.state;
  if (await isRenamed(given, prior, call)) return { replace: ["name"] };
  const notes = readNotes(stored.notes);
  const metadata = notes.storedMetadata ?? prior.metadata;
  const newValue = {
    ...newVersion,
    ...mapValues(family.publicAttributes ?? {}, () => unknown),
    last_generation: unknown,
    next_rotation_at,
    metadata,
  } as const;
  const config = { ...given, ...family.disregards?.(given, prior, notes) };
  if (!isKnown<ManagedConfig>(config)) return { computed: { ...newValue, rotation_reason: unknown } };

  const { store } = connected(call);
  const drifted = notes.written !== undefined && notes.written !== prior.id;
  const reason = await reasonToWrite(family, { config, prior, notes, drifted, store, report: call.report });
  const replacing = (why: string) => `${why}; replaces version ${prior.id}`;
  if (reason && notes.midRotation) {
    throw new DiagnosticError(
      "This CA is being rotated",
      `${quoted(config.name)} has a transitional version, and a new one now (${reason}) would leave its certificates without a trusted signer. Finish the rotation with "credhub-tf rotate-ca", then apply this change.`,
    );
  }
  if (reason && family.generated && prior.type !== family.type(config)) {
    throw new DiagnosticError(
      "The secret has another type",
      `${quoted(config.name)} is due for a new version (${reason}), but is now of type ${prior.type}, and a new version would drop what else it holds. Move those fields to a secret of their own, or remove this resource from state.`,
    );
  }
  if (reason) return { computed: { ...newValue, rotation_reason: replacing(reason) } };

  const schedule = sameSchedule(config, prior)
    ? {}
    : { next_rotation_at: nextRotation({ ...prior, ...scheduleOf(config) })?.at ?? null };
  if (config.metadata && !store.setMetadata && !sameMap(config.metadata, metadata)) {
    if (!family.generated) {
      return {
        computed: { ...newVersion, ...schedule, rotation_reason: replacing("metadata changed, value unchanged") },
      };
    }
    call.report.warn(
      "Metadata waits for the next version",
      `The metadata of ${quoted(config.name)} in CredHub differs from this configuration. CredHub can only change it with a new version, and rewriting a generated secret would mark it as set by hand. Change rotation_triggers to write a version now.`,
      ["metadata"],
    );
  }
  return { computed: { ...schedule, metadata } };
}

async function isRenamed(
  { name, on_exists, on_destroy }: Pending<ManagedConfig>,
  prior: ManagedState,
  call: Call & Session,
): Promise<boolean> {
  const before = prior.name;
  if (name === unknown && !deletesOnDestroy(prior)) return true;
  if (name === unknown) {
    throw new DiagnosticError(
      "The secret's name is not known yet",
      `Planning a replacement would delete ${quoted(before)}, even if the name turns out the same. Apply what the name depends on first, with -target, or build the name from values that are known.`,
      ["name"],
    );
  }
  if (withLeadingSlash(name) === withLeadingSlash(before)) return false;
  const { store, readOnce, ownership } = connected(call);
  if (store.nameKey(name) === store.nameKey(before)) return false;
  if (deletesOnDestroy(prior)) ownership.plan("delete", before);
  // Found out during apply, this would come after the old secret had been deleted.
  if ((on_exists ?? "fail") === "fail" && (await orMissing(readOnce(name)))) throw alreadyExists(name);
  if (deletesOnDestroy(prior) && on_destroy === "retain") {
    throw new DiagnosticError(
      "The old secret would not be retained",
      `${quoted(before)} would be deleted, because a destroy follows the settings in state. Apply on_destroy = "retain" first, then change the name.`,
      ["on_destroy"],
    );
  }
  if (deletesOnDestroy(prior)) {
    call.report.warn(
      "Renaming deletes the old secret",
      `Every version of ${quoted(before)} will be deleted, and ${quoted(name)} gets a new value. Set create_before_destroy, so that the old secret stays if the new one cannot be written. To keep it for good, apply on_destroy = "retain" first.`,
      ["name"],
    );
  }
  return true;
}

async function reasonToWrite(family: Family, comparison: Comparison<ManagedSchema>): Promise<string | undefined> {
  const { config, prior, notes } = comparison;
  const own = await family.reasonToWrite(comparison);
  if (own) return own;
  const isTriggered = !sameMap(config.rotation_triggers, prior.rotation_triggers);
  if (notes.imported && isTriggered) {
    comparison.report.warn(
      "Recorded, not rotated",
      `${quoted(config.name)} was imported, so its first rotation_triggers write no version. To rotate it, apply this plan and change them again.`,
      ["rotation_triggers"],
    );
  }
  if (notes.imported) return undefined;
  if (isTriggered) return "rotation_triggers changed";
  if (Boolean(config.changed) !== Boolean(prior.changed)) {
    return config.changed === null ? "a regeneration was pending (changed = true in state)" : "changed was flipped";
  }
  // An edit of the schedule writes nothing; the next refresh judges by the new one.
  return sameSchedule(config, prior) && !notes.midRotation ? notes.due : undefined;
}

const scheduleOf = ({ rotate_interval, renew_before }: Schedule): Schedule => ({
  rotate_interval: rotate_interval || null,
  renew_before: renew_before || null,
});

const sameSchedule = (a: Schedule, b: Schedule) => JSON.stringify(scheduleOf(a)) === JSON.stringify(scheduleOf(b));
