import type { Call } from "../../framework/definitions.js";
import type { Pending } from "../../framework/schema.js";
import type { ManagedSecret } from "../../managed/secret.js";
import type { ValueRules } from "../../managed/slot.js";
import { requireOwnersUnharmed } from "../../managed/whole.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { changedKeys, type KeyChanges, keysOfType, keysOfValue } from "../../secrets/map-changes.js";
import { quoted } from "../../secrets/text.js";
import { orUnreadable } from "../../stores/errors.js";
import type { SuccessionFacts } from "./facts.js";
import type { ResourceKind } from "./kind.js";
import { hasDrifted, type PrivateNotes } from "./notes.js";
import { quotedList } from "./notices.js";
import type { ManagedConfig } from "./schema.js";

// A rewrite is shown in warnings, not attributes, so the names of a map's keys reach neither state nor plan files.

const maxKeysShown = 50;

const listKeys = (keys: string[]) => quotedList(keys, maxKeysShown);

const advice = "To leave other keys alone, give the resource key or keys.";

function describeChanges({ adds, changes, removes }: KeyChanges): string[] {
  const sentences = Object.entries({ adds, changes, removes })
    .filter(([, keys]) => keys.length > 0)
    .map(([verb, keys]) => `It ${verb} ${listKeys(keys)}.`);
  return removes.length > 0 ? [...sentences, advice] : sentences;
}

function describeRewrite(
  kind: ResourceKind,
  config: Pending<ManagedConfig>,
  current: SecretVersion,
  { fixesType }: ValueRules,
  mayBeShared: boolean,
): string[] {
  const type = kind.type(config);
  // Every type but json always has the same fields, so a value of the same type changes no keys.
  if (type === current.type && type !== "json") return [];
  // A store that fixes types refuses the write, so nothing is rewritten.
  if (type !== current.type && fixesType) return [];
  const had = keysOfValue(current);
  const supplied = kind.suppliedValue?.(config);
  if (supplied) {
    const keys = changedKeys(current, supplied);
    // New values under a resource's own keys are an ordinary rotation, and get no warning. That holds during apply too,
    // where hosts plan again and show that plan's warnings.
    const isRotation = !mayBeShared && keys.adds.length + keys.removes.length === 0;
    return isRotation ? [] : describeChanges(keys);
  }
  if (!kind.isGenerated || !type) {
    if (!mayBeShared || had.length === 0) return [];
    return [`The new value is not known until apply. It removes whichever of ${listKeys(had)} it lacks.`, advice];
  }
  const has = keysOfType(type);
  const adds = has.filter((key) => !had.includes(key));
  const changes = has.filter((key) => had.includes(key));
  return describeChanges({ adds, changes, removes: had.filter((key) => !has.includes(key)) });
}

/**
 * The plan warns of what a write does to the keys of the map that is there now. For a resource in state that costs no
 * request, because refresh has read the map already.
 */
export async function announceRewrite(
  kind: ResourceKind,
  config: Pending<ManagedConfig>,
  { store, name, owned, rules }: ManagedSecret,
  { report }: Call,
  mayBeShared: boolean,
) {
  const current = owned || kind.isPlaceholder ? null : await orUnreadable(store.readOnce(name));
  if (!current) return;
  const supplied = kind.suppliedValue?.(config);
  if (mayBeShared && supplied) await requireOwnersUnharmed(store, current, supplied);
  const sentences = describeRewrite(kind, config, current, rules, mayBeShared);
  // Hosts fold warnings with the same summary into one, so the summary has the name.
  if (sentences.length > 0) report.warn(`${quoted(name)} will be rewritten`, sentences.join(" "));
}

/** A value that is still unknown is worth a warning only if the map may hold keys that the resource never wrote. */
export function mayHoldOthersKeys(notes: PrivateNotes, currentId: string | null): boolean {
  return notes.imported === true || notes.keepsImportedValue === true || hasDrifted(notes, currentId);
}

/** A replacement writes on top of its predecessor's secret, unless it adopts one that is retained. */
export function mayReplaceMap({ storedType, successorAdopts, policy }: SuccessionFacts): boolean {
  return storedType === "json" && !(successorAdopts && policy === "retain");
}
