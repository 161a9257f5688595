import type { Call } from "../../framework/definitions.js";
import { type Advisory, readAdvisory, saveAdvisory } from "../../managed/advisory.js";
import type { ManagedSecret } from "../../managed/secret.js";
import { causeOf, orForbidden } from "../../stores/errors.js";
import type { Schedule } from "./facts.js";
import type { ResourceKind } from "./kind.js";
import { warn } from "./messages.js";
import { readNotes } from "./notes.js";
import type { Managed, ManagedConfig } from "./schema.js";

// Commands have no state, so a resource records in the store its schedule and whether it repairs drift.

export function settingsOf(kind: ResourceKind, config: ManagedConfig, token: string | undefined): Advisory["resource"] {
  const repairs = kind.repairedBy ? kind.repairedBy(config) : config.on_drift === "repair" ? "on_drift" : undefined;
  const { rotate_interval, renew_before }: Schedule = config;
  const settings = { rotate_interval: rotate_interval || undefined, renew_before: renew_before || undefined, repairs };
  return Object.values(settings).some(Boolean) ? { ...settings, token } : undefined;
}

/**
 * Recording takes a grant that managing a secret does not need, so a refusal is passed over. Any other failure is a
 * warning, since the value is in place.
 */
export async function recordIfAllowed(secret: ManagedSecret, call: Call, recording: Promise<void>): Promise<void> {
  await orForbidden(recording).catch((error: unknown) =>
    warn({ is: "not-recorded", cause: causeOf(error) }, secret.place, call),
  );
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
    if (delivery) await saveAdvisory(secret, seen.isStaged, { delivery: undefined });
  }
  await orForbidden(withdraw()).catch((error: unknown) =>
    warn({ is: "settings-left", cause: causeOf(error) }, secret.place, call),
  );
}
