import type { Applied, Call } from "../../framework/definitions.js";
import { stageOf } from "../../stores/staging/stages.js";
import type { CurrentVersion } from "../../stores/store.js";
import { importTriggers, validArguments } from "../discovery/imported-arguments.js";
import { requireValidName } from "../readers/choose.js";
import { connected, type Session } from "../session.js";
import { attributesOf } from "./attributes.js";
import type { ResourceKind } from "./kind.js";
import { refusalError } from "./messages.js";
import type { PrivateNotes } from "./notes.js";
import type { ManagedSchema } from "./schema.js";

export async function importSecret(
  kind: ResourceKind,
  name: string,
  call: Call & Session,
): Promise<Applied<ManagedSchema>> {
  const { store } = connected(call);
  requireValidName(name, store);
  const version = await store.read(name);
  const wanted = kind.isGenerated ? kind.type({}) : undefined;
  if (wanted && wanted !== version.type)
    throw refusalError({ is: "wrong-type", stored: version.type, wanted, isGenerated: true }, name);
  return importVersion(kind, name, { ...version, stage: await stageOf(store, version) }, call);
}

/** Imports and queries share this state, so each result of a query shows what its import would record. */
export async function importVersion(
  kind: ResourceKind,
  name: string,
  version: CurrentVersion,
  call: Call & Session,
): Promise<Applied<ManagedSchema>> {
  const found = await kind.importedArguments?.(version, connected(call));
  const computed = {
    ...attributesOf(kind, version, { rotate_interval: null }, call),
    ...validArguments(kind.schema, found ?? {}, name, call.report),
    name,
    // A configuration without `staged` then ends the staging, instead of leaving versions that nothing manages.
    ...(version.stage && { staged: true }),
    // Only an update can clear the imported note, and hosts never apply an empty plan. Written configuration lacks
    // this trigger, and so gets that update. Generated configuration repeats it, and hosts need its plan to be empty.
    rotation_triggers: importTriggers,
    rotation_reason: "imported",
  };
  const notes: PrivateNotes = { written: version.id, imported: true, isUnrefreshed: true };
  return { computed, notes };
}
