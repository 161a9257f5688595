import type { Applied, Call, Change, Stored } from "../../framework/definitions.js";
import { DiagnosticError } from "../../framework/diagnostics.js";
import { unknown } from "../../framework/values.js";
import { metadataText, type SecretVersion } from "../../secrets/credential.js";
import type { JsonObject } from "../../secrets/json.js";
import { quoted } from "../../secrets/text.js";
import { hasCode, orMissing, StoreError } from "../../stores/errors.js";
import type { Store } from "../../stores/store.js";
import { explain } from "../explain.js";
import { connected, type Session } from "../session.js";
import { attributesOf, sameMap } from "./attributes.js";
import type { Family } from "./family.js";
import { type Notes, readNotes } from "./notes.js";
import { alreadyExists, deletesOnDestroy } from "./ownership.js";
import type { ManagedConfig, ManagedSchema } from "./schema.js";

/** State then shows the configured metadata, and the notes keep the store's until the next version. */
const metadataWaits = (family: Family, config: ManagedConfig, store: Store) =>
  config.metadata !== null && family.generated && !store.setMetadata;

export function create(family: Family, config: ManagedConfig, call: Call & Session): Promise<Applied<ManagedSchema>> {
  return connected(call).ownership.claim(config.name, (deleted) =>
    takeName(family, config, call).catch((error: unknown) => {
      if (!deleted) throw error;
      return putBack(family, config, deleted, error, call);
    }),
  );
}

async function takeName(family: Family, config: ManagedConfig, call: Call & Session): Promise<Applied<ManagedSchema>> {
  const policy = config.on_exists ?? "fail";
  const existing = policy === "fail" ? null : await orMissing(connected(call).store.read(config.name));
  if (existing && policy === "adopt") return adopt(family, config, existing, call);
  try {
    const options = { replaces: existing?.id ?? null, metadata: config.metadata ?? existing?.metadata ?? null };
    const version = await family.write(config, options, call);
    if (policy === "fail" && version.followsDeleted) {
      call.report.warn(
        "The secret has earlier versions",
        `${quoted(version.name)} was written on top of a deleted version. Destroying this resource deletes the earlier versions too; if they are not yours, set on_destroy = "retain".`,
      );
    }
    return await settle(family, config, version, call);
  } catch (error) {
    throw policy === "fail" && hasCode(error, "conflict") ? alreadyExists(config.name) : error;
  }
}

/** A replacement has deleted the secret and cannot write its successor. A result with an error leaves the resource tainted. */
async function putBack(
  family: Family,
  config: ManagedConfig,
  deleted: SecretVersion,
  error: unknown,
  call: Call & Session,
) {
  const { store } = connected(call);
  const cause = error instanceof DiagnosticError ? error : explain(error);
  const restored = await store
    .write(config.name, deleted, { replaces: null, metadata: deleted.metadata })
    .catch(() => null);
  if (!restored) throw error;
  call.report.error(
    cause?.summary ?? "The replacement failed",
    `${cause?.detail ?? ""} The last value of ${quoted(config.name)}, which this replacement had deleted, was written back. The next apply replaces it again.`.trim(),
  );
  return settle(family, config, restored, call);
}

async function adopt(family: Family, config: ManagedConfig, existing: SecretVersion, call: Call & Session) {
  const accepted = await family.accepts(config, existing, connected(call).store);
  if (!accepted) {
    requireType(family.type(config), existing);
    const next = family.generated
      ? "They apply from its next version."
      : 'Unless on_drift = "adopt" or data_wo_version is set, the next plan writes the configured value.';
    call.report.warn(
      "Adopted a secret that differs",
      `${quoted(existing.name)} was adopted as it is, although it does not match the arguments. ${next}`,
    );
  } else if (family.generated) {
    call.report.warn(
      "Adopted, not generated",
      `${quoted(existing.name)} keeps the value that it had, even if this resource was replaced. To rotate it, change rotation_triggers.`,
    );
  }
  const { computed, notes } = await settle(family, config, existing, call);
  return { computed, notes: { ...notes, written: accepted || family.generated ? existing.id : null } };
}

export function requireType(wanted: string, { name, type }: SecretVersion): void {
  if (type === wanted) return;
  throw new DiagnosticError(
    "Wrong secret type",
    `${quoted(name)} is of type ${type}, not ${wanted}. Use credhub_generic or the resource of that type, or choose another name.`,
  );
}

export async function update(
  family: Family,
  { config, planned }: Change<ManagedSchema>,
  stored: Stored<ManagedSchema>,
  call: Call & Session,
): Promise<Applied<ManagedSchema>> {
  const { store } = connected(call);
  const prior = stored.state;
  const before = readNotes(stored.notes);
  const storedMetadata = before.storedMetadata ?? prior.metadata ?? {};

  if (planned.id !== unknown) {
    if (config.metadata && !sameMap(config.metadata, storedMetadata))
      await store.setMetadata?.(config.name, config.metadata);
    return {
      computed: {},
      notes: {
        ...before,
        due: undefined,
        imported: undefined,
        storedMetadata: metadataWaits(family, config, store) ? storedMetadata : undefined,
      },
    };
  }

  const replaced = () => store.readVersion(prior.id ?? "");
  // Read back rather than taken from state, where values that are not strings have become text.
  const hasKept = Object.keys(storedMetadata).length > 0 && !store.setMetadata;
  const metadata: JsonObject | null = config.metadata ?? (hasKept ? (await replaced()).metadata : null);
  const options = { replaces: prior.id, metadata };
  if (planned.last_generation === unknown)
    return settle(family, config, await family.write(config, options, call), call);

  // Only the metadata changes, so the value comes from the store and not from the configuration.
  const copy = await store.write(config.name, await replaced(), options);
  const { computed, notes } = await settle(family, config, copy, call);
  const wasOurs = before.written === undefined || before.written === prior.id;
  return { computed, notes: { ...notes, written: wasOurs ? copy.id : before.written } };
}

/** Nothing here may fail: an error would keep a version that has been written out of state. */
async function settle(family: Family, config: ManagedConfig, version: SecretVersion, call: Call & Session) {
  const { store } = connected(call);
  const storedMetadata = metadataText(version.metadata);
  if (config.metadata && !sameMap(config.metadata, storedMetadata)) {
    const warn = (detail: string) => call.report.warn("Metadata not written", detail, ["metadata"]);
    if (!store.setMetadata)
      warn(
        `The current version of ${quoted(version.name)} lacks the configured metadata. Its next version will carry it.`,
      );
    await store.setMetadata?.(config.name, config.metadata).catch((error: unknown) => {
      warn(
        `${error instanceof StoreError ? error.message : "The run was interrupted."} The secret itself is in place, and the next plan shows the metadata again.`,
      );
    });
  }
  const notes: Notes = {
    written: version.id,
    storedMetadata: metadataWaits(family, config, store) ? storedMetadata : undefined,
  };
  return { computed: attributesOf(family, version, { ...config, last_generation: null }, call), notes };
}

export async function destroy({ state }: Stored<ManagedSchema>, call: Call & Session): Promise<void> {
  if (!deletesOnDestroy(state)) return;
  const { store, ownership } = connected(call);
  async function remove() {
    const last = await orMissing(store.read(state.name));
    await store.delete(state.name);
    return last;
  }
  if (await ownership.release(state.name, remove)) return;
  call.report.warn(
    "The secret was kept",
    `${quoted(state.name)} was not deleted, because another resource took it over in this run.`,
  );
}
