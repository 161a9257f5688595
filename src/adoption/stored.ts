import { readVersions } from "../scan/secrets.js";
import type { SecretVersion } from "../secrets/credential.js";
import { isReservedName } from "../secrets/reserved-names.js";
import { isStateKey } from "../secrets/state-key.js";
import { timestamp } from "../secrets/text.js";
import { isRecord } from "../state/is-record.js";
import { readEach } from "../stores/bulk.js";
import { StoreError, type StoreErrorCode } from "../stores/errors.js";
import type { StartProgress } from "../stores/progress.js";
import type { Rules, Store } from "../stores/store.js";
import type { Discretion } from "./discretion.js";
import { savedValueOf } from "./old-blocks.js";
import { type Instance, numberIn, textIn } from "./state.js";

/** Under each name the store has either a current version, or a fault that says why there is none to take over. */
export type Stored = SecretVersion | { fault: string };

/** The secrets are keyed by `rules.nameKey`, so that every spelling of a name finds the same one. */
export type StoredSecrets = Map<string, Stored>;

const searchedVersions = 10;
const refusedName = "has a name that this store refuses.";

/** These failures concern one secret. Any other, such as an outage, ends the command. */
const faults: Partial<Record<StoreErrorCode, string>> = {
  not_found: "is not in this store. Check the address and the namespace, or apply the old configuration first.",
  deleted: "has a current version that is deleted. Restore it, or apply the old configuration first.",
  destroyed: "has a current version that is destroyed. Apply the old configuration first.",
  forbidden: "may not be read by this identity. Grant read on it.",
  refused: refusedName,
  unsupported: 'is not on a KV version 2 mount. Upgrade a version 1 mount with "vault kv enable-versioning".',
};

/** A secret with one of these faults has a value, which the command could not see. */
const hidingFaults = [faults.forbidden, faults.refused, faults.unsupported];

async function readOne(store: Store, name: string, discretion: Discretion): Promise<Stored> {
  if (store.rules.nameFault(name)) return { fault: refusedName };
  try {
    const version = await store.read(name);
    // Metadata is printed, and people note an outgoing password there, so earlier values must be known too.
    const earlier = version.metadata ? await readVersions(store, name, searchedVersions, []) : [];
    for (const each of [version, ...earlier]) discretion.learnSecret(version.name, each);
    if (isReservedName(name)) return { fault: "has a name that this provider reserves." };
    return isStateKey(version) ? { fault: "is a state key, which no resource may manage." } : version;
  } catch (error) {
    const fault = error instanceof StoreError && faults[error.code];
    if (fault) return { fault };
    throw error;
  }
}

/** Each secret is read once, and `discretion` learns its value, so that nothing printed later can show it. */
export async function readStored(store: Store, names: string[], discretion: Discretion, startProgress: StartProgress) {
  const distinct = [...new Map(names.map((name) => [store.rules.nameKey(name), name]))];
  const progress = startProgress("Reading secrets", distinct.length);
  const entries = await readEach(distinct, async ([key, name]): Promise<[string, Stored]> => {
    const stored = await readOne(store, name, discretion);
    progress.step();
    return [key, stored];
  }).finally(progress.done);
  return new Map(entries);
}

/** A secret that could not be read may hold a generated value, which a rotation would then leave behind. */
export function unsearchedAmong(names: string[], stored: StoredSecrets, rules: Rules, discretion: Discretion) {
  return [...new Set(names)].flatMap((name) => {
    const found = isReservedName(name) ? undefined : stored.get(rules.nameKey(name));
    const isHidden = found && "fault" in found && hidingFaults.includes(found.fault);
    return isHidden ? [`${discretion.quoted(name)} ${found.fault}`] : [];
  });
}

/** A block with a write-only argument has no value in state, so its version is recognised by when it was written. */
function hasCreationTime(instance: Instance, version: SecretVersion): boolean {
  const { metadata } = instance.attributes;
  const created = Date.parse(isRecord(metadata) ? String(metadata.created_time) : textIn(instance, "created_time"));
  return created > 0 && timestamp(created) === version.createdAt;
}

/**
 * A secret of the same name could be another server's, so the stored version must be the one that the Vault block
 * knows. A mismatch is worded to follow the secret's name.
 */
export function mismatchOf(instance: Instance, version: SecretVersion, rules: Rules): string | undefined {
  if (instance.type === "data.vault_generic_secret" && numberIn(instance, "version") > 0)
    return "is read at a fixed version. Write that reader yourself, with cred_id.";
  const saved = savedValueOf(instance);
  const isSame = saved ? rules.hasValue(version, saved) : hasCreationTime(instance, version);
  if (isSame) return undefined;
  return (
    "has another value in this store than in the state. " +
    "Check the address and the namespace, and apply the old configuration first."
  );
}
