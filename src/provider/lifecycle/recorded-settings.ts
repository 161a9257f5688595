import type { Call } from "../../framework/definitions.js";
import type { Advisory } from "../../managed/advisory.js";
import { readAdvisory, readSettings, saveAdvisory } from "../../managed/advisory.js";
import type { ManagedSecret } from "../../managed/secret.js";
import type { Snapshot } from "../../managed/snapshot.js";
import { causeOf, orForbidden } from "../../stores/errors.js";
import type { Schedule } from "./facts.js";
import type { ResourceKind } from "./kind.js";
import { warn } from "./messages.js";
import type { PrivateNotes } from "./notes.js";
import { readNotes } from "./notes.js";
import type { Managed, ManagedConfig } from "./schema.js";

// Commands have no state, so a resource records in the store its schedule and whether it repairs drift.

function asSettings({ rotate_interval, renew_before }: Schedule, repairs?: string) {
  const settings = { rotate_interval: rotate_interval || undefined, renew_before: renew_before || undefined, repairs };
  return Object.values(settings).some(Boolean) ? settings : undefined;
}

export function settingsOf(kind: ResourceKind, config: ManagedConfig, token: string | undefined): Advisory["resource"] {
  const repairs = kind.repairedBy ? kind.repairedBy(config) : config.on_drift === "repair" ? "on_drift" : undefined;
  const settings = asSettings(config, repairs);
  return settings && { ...settings, token };
}

/**
 * Recording takes a grant that managing a secret does not need, so a refusal is passed over. Any other failure is a
 * warning, since the value is in place. The result says whether it was done.
 */
export function recordIfAllowed(secret: ManagedSecret, call: Call, recording: Promise<void>): Promise<boolean> {
  return orForbidden(recording).then(
    (result) => result !== null,
    (error: unknown) => {
      warn({ is: "not-recorded", cause: causeOf(error) }, secret.place, call);
      return false;
    },
  );
}

/**
 * State from 0.1.0 or orange-cloudfoundry/credhub has a schedule that the store lacks. An upgrade plans no change, and
 * an apply does not call the provider for an unchanged resource, so only a refresh can record it. That waits until state
 * has been saved with the note "unrecorded": a plan that merely tries the upgrade must leave the store as it is.
 */
export async function recordInheritedSchedule(
  secret: ManagedSecret,
  seen: Snapshot,
  { state, notes }: Managed,
  call: Call,
): Promise<PrivateNotes["settings"]> {
  const [{ settings: status, token }, settings] = [readNotes(notes), asSettings(state)];
  if (!settings || status === "recorded") return "recorded";
  if (!status) return "unrecorded";
  async function record(): Promise<void> {
    if (!(await readSettings(secret, seen)))
      await saveAdvisory(secret, seen.isStaged, { resource: { ...settings, token } });
  }
  return (await recordIfAllowed(secret, call, record())) ? "recorded" : "unrecorded";
}

/**
 * A retained secret has no resource any more, so it is neither due, nor repaired, nor owed to a consumer. But a resource
 * in another state may have taken it over first, and what that has recorded stays.
 */
export async function withdrawSettings(secret: ManagedSecret, { state, notes }: Managed, call: Call): Promise<void> {
  async function withdraw(): Promise<void> {
    const seen = await secret.look({ staged: state.staged, held: state.id });
    const { resource, delivery } = await readAdvisory(secret, seen);
    if (resource && resource.token !== readNotes(notes).token) return;
    if (resource) await saveAdvisory(secret, seen.isStaged, { resource: undefined });
    if (delivery && delivery !== "done") await saveAdvisory(secret, seen.isStaged, { delivery: undefined });
  }
  await orForbidden(withdraw()).catch((error: unknown) =>
    warn({ is: "settings-left", cause: causeOf(error) }, secret.place, call),
  );
}
