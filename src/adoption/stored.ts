import { isRecord } from "../scan/is-record.js";
import { type Gap, readVersions } from "../scan/secrets.js";
import type { SecretVersion } from "../secrets/credential.js";
import { isReservedName } from "../secrets/reserved-names.js";
import { isStateKey } from "../secrets/state-key.js";
import { timestamp } from "../secrets/text.js";
import { readEach } from "../stores/bulk.js";
import { StoreError, type StoreErrorCode } from "../stores/errors.js";
import type { StartProgress } from "../stores/progress.js";
import type { Rules, Store } from "../stores/store.js";
import { roleOf, savedValueOf, secretNameOf } from "./old-blocks.js";
import type { Redactor } from "./redactor.js";
import { type Instance, numberIn, textIn } from "./state.js";

/** Under each name the store has either a current version, or a fault that says why there is none to take over. */
export type Stored = StoredVersion | Fault;

interface Fault {
  /** Worded to follow the secret's name. */
  fault: string;
  /** The secret may have a value, which the command could not see. */
  hidesValue?: boolean;
}

export interface StoredVersion extends SecretVersion {
  /** The earlier versions are read only where they are needed. */
  earlier: SecretVersion[];
  /** Earlier versions were needed, and this identity may not read them all. */
  isHistoryHidden: boolean;
}

/** The secrets are keyed by `rules.nameKey`, so that every spelling of a name finds the same one. */
export type StoredSecrets = Map<string, Stored>;

const searchedVersions = { forSecrets: 10, forState: 100 };
const renameIt = "Give it another name with the old provider first.";
const stateKeyFault =
  "is a state key, which no resource may manage. " +
  'Delete the block, and if it is a resource, add a "removed" block with destroy = false.';

/** These failures concern one secret. Any other, such as an outage, ends the command. */
const faults: Partial<Record<StoreErrorCode, Fault>> = {
  not_found: {
    fault: "is not in this store. Check the address and the namespace, or apply the old configuration first.",
  },
  deleted: { fault: "has a current version that is deleted. Restore it, or apply the old configuration first." },
  destroyed: { fault: "has a current version that is destroyed. Apply the old configuration first." },
  forbidden: { fault: "may not be read by this identity. Grant read on it.", hidesValue: true },
  refused: { fault: `has a name that this store refuses. ${renameIt}`, hidesValue: true },
  unsupported: {
    fault: 'is not on a KV version 2 mount. Upgrade a version 1 mount with "vault kv enable-versioning".',
    hidesValue: true,
  },
};

async function readOne(store: Store, name: string, blocks: Instance[], redactor: Redactor): Promise<Stored> {
  const nameFault = store.rules.nameFault(name);
  if (nameFault) return { fault: `has a name that this store refuses. ${renameIt} ${nameFault}`, hidesValue: true };
  try {
    const version = await store.read(name);
    const isStateBehind = blocks.some((block) => !knowsVersion(block, version, store.rules));
    const limit = isStateBehind ? searchedVersions.forState : searchedVersions.forSecrets;
    // Metadata is printed, and people note an outgoing password there, so earlier values must be known too.
    const gaps: Gap[] = [];
    const earlier = isStateBehind || version.metadata ? await readVersions(store, name, limit, gaps) : [];
    const isHistoryHidden = gaps.some(({ reason }) => reason === "history_unreadable" || reason === "unreadable");
    for (const each of [version, ...earlier]) redactor.learnSecret(version.name, each);
    if (isReservedName(name)) return { fault: `has a name that this provider reserves. ${renameIt}` };
    return isStateKey(version) ? { fault: stateKeyFault } : { ...version, earlier, isHistoryHidden };
  } catch (error) {
    const fault = error instanceof StoreError && faults[error.code];
    if (fault) return fault;
    throw error;
  }
}

/**
 * Reads the secrets that the Vault blocks name, and the other `names`, once each. `redactor` learns their values, so
 * that nothing printed later can show one.
 */
export async function readStored(
  store: Store,
  { blocks, names }: { blocks: Instance[]; names: string[] },
  redactor: Redactor,
  startProgress: StartProgress,
): Promise<StoredSecrets> {
  const { nameKey } = store.rules;
  const distinct = new Map<string, { name: string; blocks: Instance[] }>();
  for (const name of [...blocks.map(secretNameOf), ...names]) distinct.set(nameKey(name), { name, blocks: [] });
  for (const block of blocks) distinct.get(nameKey(secretNameOf(block)))?.blocks.push(block);
  const progress = startProgress("Reading secrets", distinct.size);
  const entries = await readEach([...distinct], async ([key, wanted]): Promise<[string, Stored]> => {
    const stored = await readOne(store, wanted.name, wanted.blocks, redactor);
    progress.step();
    return [key, stored];
  }).finally(progress.done);
  return new Map(entries);
}

/** A secret that could not be read may hold a generated value, which a rotation would then leave behind. */
export function unsearchedAmong(names: string[], stored: StoredSecrets, rules: Rules, redactor: Redactor) {
  return [...new Set(names)].flatMap((name) => {
    const found = isReservedName(name) ? undefined : stored.get(rules.nameKey(name));
    return found && "fault" in found && found.hidesValue ? [`${redactor.quoted(name)} ${found.fault}`] : [];
  });
}

/** A block with a write-only argument has no value in state, so its version is recognised by when it was written. */
function hasCreationTime(instance: Instance, version: SecretVersion): boolean {
  const { metadata } = instance.attributes;
  const created = Date.parse(isRecord(metadata) ? String(metadata.created_time) : textIn(instance, "created_time"));
  return created > 0 && timestamp(created) === version.createdAt;
}

function knowsVersion(instance: Instance, version: SecretVersion, rules: Rules): boolean {
  const saved = savedValueOf(instance);
  return saved ? rules.hasValue(version, saved) : hasCreationTime(instance, version);
}

/** Only this type's state shows that its configuration chose a version. The `_v2` type records whichever it read. */
export const pinnedVersionOf = (reader: Instance) =>
  reader.type === "data.vault_generic_secret" ? Math.max(numberIn(reader, "version"), 0) : 0;

/**
 * A secret of the same name could be another server's, so one of its versions must be the one that the Vault block
 * knows. Both results are worded to follow the secret's name.
 */
export function compareWithState(
  instance: Instance,
  version: StoredVersion,
  rules: Rules,
): { fault?: string; note?: string } {
  if (knowsVersion(instance, version, rules)) return {};
  if (!version.earlier.some((earlier) => knowsVersion(instance, earlier, rules))) {
    return {
      fault:
        "has another value in this store than in the state, in every version that can be read. " +
        "Check the address and the namespace, and grant read on its metadata. If they are right, replace it by hand.",
    };
  }
  // Version 5 of the vault provider does not read a value back, so no apply would bring its state up to date.
  if (roleOf(instance) === "writer")
    return { note: "has a newer value than the state. The newer one is taken over, and stays current." };
  if (instance.type !== "data.vault_kv_secret_v2") return {};
  return {
    fault:
      "has a newer version than this block read. If the block sets version, replace it by hand with a credhub_json " +
      `that has name and cred_id = "${numberIn(instance, "version")}". Otherwise apply with -refresh-only first.`,
  };
}
