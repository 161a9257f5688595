import { isDeepStrictEqual } from "node:util";
import type { Call } from "../../framework/definitions.js";
import { isKnown, type Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import type { ManagedSecret, Place } from "../../managed/secret.js";
import { isUpToDate, type Snapshot } from "../../managed/snapshot.js";
import { inspectTrash } from "../../managed/trash.js";
import { ownersOf } from "../../managed/whole.js";
import { withLeadingSlash } from "../../secrets/credential.js";
import { isSameVersion, keyNames, missingKeysOf, type OwnedKeys, sharedKeys } from "../../secrets/owned-keys.js";
import { hasCode, orForbidden, orMissing } from "../../stores/errors.js";
import { type Connection, connected, type Session, secretAt } from "../session.js";
import { type DestroyPolicy, destroyPolicyOf, gentlerOf } from "./destroy-policy.js";
import type {
  CreationFacts,
  EditFacts,
  RemovalFacts,
  RenameFacts,
  SharedArguments,
  SuccessionFacts,
  UpdateFacts,
} from "./facts.js";
import { ownedKeysIn, placementOf, placeOf, unknownKeys } from "./keys.js";
import type { ResourceKind } from "./kind.js";
import { type Intent, ownershipIn, type PrivateNotes, readNotes } from "./notes.js";
import type { Managed, ManagedConfig, ManagedState } from "./schema.js";

// Observing gathers the facts for a decision, from the configuration, the prior state and a snapshot of the secret.

/** The provider's default may differ between a plan and its apply, and then the gentler one holds. */
export function policySincePlan({ state, notes }: Managed, { onDestroy }: Session): DestroyPolicy {
  return destroyPolicyOf(state, gentlerOf(onDestroy, readNotes(notes).defaultOnDestroy ?? "trash"));
}

export async function observeCreation(
  kind: ResourceKind,
  config: ManagedConfig,
  secret: ManagedSecret,
  { ledger }: Connection,
) {
  const onExists = config.on_exists ?? "fail";
  const { handedOver } = ledger.of(secret);
  const expectsNone = onExists === "fail" && !handedOver;
  const seen = await secret.look({ staged: config.staged, held: handedOver?.id, expectsNone, afresh: true });
  const { current } = seen;
  const mayAdopt = onExists === "adopt" && !handedOver;
  // An identity that is granted only the secret itself has never put anything in its trash.
  const trash = mayAdopt ? await orForbidden(inspectTrash(secret)) : null;
  const facts: CreationFacts = {
    onExists,
    type: kind.type(config) ?? "",
    isGenerated: kind.isGenerated,
    storeFixesType: secret.rules.fixesType,
    isHandedOver: handedOver !== undefined,
    existing: current && {
      type: current.type,
      matchesArguments: mayAdopt && (await kind.matches(config, current, secret.rules)),
      missingKeys: missingKeysOf(current.id),
    },
    trashed: trash && ["trashed", "restoring"].includes(trash.state) && !trash.mayBeForeign ? trash : null,
  };
  return { facts, seen };
}

export async function observeUpdate(
  kind: ResourceKind,
  config: Pending<ManagedConfig & SharedArguments>,
  stored: Managed,
  call: Call & Session,
): Promise<UpdateFacts> {
  const prior = stored.state;
  const isSamePlace = placementOf(ownedKeysIn(kind, config)) === placementOf(ownedKeysIn(kind, prior));
  if (config.name === unknown || !isSameName(config.name, prior.name, call) || !isSamePlace)
    return observeRename(kind, config, stored, call);
  const { rotate_interval, renew_before = null, rotation_triggers, on_drift, changed, metadata, staged } = config;
  const shared: Pending<SharedArguments> = {
    rotate_interval,
    renew_before,
    rotation_triggers,
    on_drift,
    changed,
    metadata,
    staged,
  };
  if (!isKnown<SharedArguments>(shared)) return { change: "unknown" };
  const secret = secretAt(placeOf(kind, prior.name, config), call);
  const notes = readNotes(stored.notes);
  const value = await kind.observeValue({ config, prior, notes }, secret);
  if (!value) return { change: "unknown" };
  // The clock only gives a warning here, since apply plans again and must come to the same change.
  const isRefreshed = notes.due !== undefined || connected(call).ledger.of(secret).inState !== undefined;
  const deadline = prior.next_rotation_at ?? undefined;
  return {
    change: "arguments",
    config: shared,
    prior,
    notes,
    value,
    stage: prior.staged ? await observeStage(secret, prior, notes) : undefined,
    uncheckedDeadline: isRefreshed || Date.parse(deadline ?? "") > Date.now() ? undefined : deadline,
    storeFixesType: secret.rules.fixesType,
    storeRelabels: secret.store.setMetadata !== undefined,
  };
}

/** The store is asked even without a refresh, or a promotion could publish what a failed consumer was never sent again. */
async function observeStage(
  secret: ManagedSecret,
  { id }: ManagedState,
  { stage }: PrivateNotes,
): Promise<EditFacts["stage"]> {
  if (stage === "pending") return stage;
  const { pending, isStaged } = await secret.look({ staged: true, held: id });
  if (!isStaged) return undefined;
  return pending && isSameVersion(pending.id, id) ? "pending" : "published";
}

export function isSameName(a: string, b: string, session: Session): boolean {
  if (withLeadingSlash(a) === withLeadingSlash(b)) return true;
  const { nameKey } = connected(session).store.rules;
  return nameKey(a) === nameKey(b);
}

const statedPolicy = ({ on_destroy }: Pending<ManagedConfig>) =>
  on_destroy === unknown ? undefined : (on_destroy ?? undefined);

function compareKeys(
  had: OwnedKeys | undefined,
  wants: OwnedKeys | undefined,
  keepsName: boolean,
): RenameFacts["keys"] {
  if (wants === unknownKeys) return "unknown";
  if (placementOf(had) === placementOf(wants)) return undefined;
  const isApart = had && wants && sharedKeys(keyNames(had), keyNames(wants)).length === 0;
  return isApart || !keepsName ? "apart" : "overlapping";
}

async function observeRename(
  kind: ResourceKind,
  config: Pending<ManagedConfig>,
  { state }: Managed,
  call: Call & Session,
): Promise<RenameFacts> {
  const newName = config.name === unknown ? undefined : config.name;
  const keepsName = newName !== undefined && isSameName(newName, state.name, call);
  const keys = compareKeys(ownedKeysIn(kind, state), ownedKeysIn(kind, config), keepsName);
  const policy = destroyPolicyOf(state, call.onDestroy);
  const facts = { change: "name", newName, keys, policy, configuredPolicy: statedPolicy(config) } as const;
  if (newName === undefined || config.on_exists === unknown || (keys ?? "apart") !== "apart")
    return { ...facts, target: undefined };
  // For a resource that stages, a version that is not published yet takes the name too.
  const secret = secretAt(placeOf(kind, newName, config), call);
  const { current } = await secret.look({ staged: config.staged === true });
  const target = current && {
    onExists: config.on_exists ?? "fail",
    type: kind.type(config) ?? current.type,
    isGenerated: kind.isGenerated,
    storeFixesType: secret.rules.fixesType,
    storedType: current.type,
  };
  return { ...facts, target: target ?? undefined };
}

/** The plan for a tainted resource is told nothing of it, so it relies on what refresh saw under the same name. */
export function observeSuccession(
  kind: ResourceKind,
  config: Pending<ManagedConfig>,
  secret: ManagedSecret,
  { ledger }: Connection,
  followsUpdate: boolean,
): SuccessionFacts | undefined {
  const { inState } = ledger.of(secret);
  if (inState?.resourceType !== kind.name) return undefined;
  const isSameType = (kind.type(config) ?? inState.storedType) === inState.storedType;
  return {
    ...inState,
    configuredPolicy: statedPolicy(config),
    canHoldSuccessor: isSameType || !secret.rules.fixesType,
    endsStaging: inState.hasStagedVersion && !config.staged,
    successorAdopts: config.on_exists === "adopt",
    followsUpdate,
  };
}

function maySucceed({ name, keys }: NonNullable<Intent["successor"]>, held: Place, session: Session): boolean {
  return (
    name === null ||
    (isSameName(name, held.name, session) && isDeepStrictEqual(keys, held.owned && keyNames(held.owned)))
  );
}

export async function observeRemoval(
  stored: Managed,
  { removal, successor }: Intent,
  secret: ManagedSecret,
  session: Session,
) {
  const { id, staged } = stored.state;
  const notes = readNotes(stored.notes);
  const policy = removal ? destroyPolicyOf(stored.state, session.onDestroy) : policySincePlan(stored, session);
  const sameNameSuccessor = successor && maySucceed(successor, secret, session) ? successor : undefined;
  const announced = removal && isSameName(removal.name, secret.name, session) ? removal.how : undefined;
  // A secret that is simply retained need not be readable.
  const isRetained = policy === "retain" && !sameNameSuccessor;
  const seen = isRetained
    ? undefined
    : await secret.look({ staged: staged || announced !== undefined, held: id, afresh: true });
  const version = (staged ? seen?.current : seen?.published) ?? null;
  const planned = version ? await afterOwnWrites(secret, connected(session), id) : id;
  const isAsPlanned = staged && seen ? isUpToDate(seen, planned) : isSameVersion(version?.id, planned);
  const facts: RemovalFacts = {
    ...connected(session).ledger.usesOf(secret),
    policy,
    announced,
    successor: sameNameSuccessor && {
      isNameKnown: sameNameSuccessor.name !== null,
      adopts: sameNameSuccessor.adopts,
      fitsStoredType:
        !secret.rules.fixesType || sameNameSuccessor.type === null || sameNameSuccessor.type === version?.type,
    },
    planned: { active: planned, transitional: notes.transitional },
    current: version && {
      active: isAsPlanned ? planned : version.id,
      transitional: version.transitional?.id,
      type: version.type,
    },
    hasForeignPending: !staged && Boolean(seen?.pending),
    holdsTrashedKeys:
      announced === "delete" &&
      !secret.owned &&
      version !== null &&
      (await ownersOf(secret.store, secret.name)).some(({ trashed }) => trashed?.length),
    isTakenOver: secret.owned !== undefined && seen !== undefined && (await isTakenOver(seen, notes)),
  };
  return { facts, seen, version };
}

function isTakenOver({ contents }: Snapshot, notes: PrivateNotes): Promise<boolean> {
  return contents.requireRemovable(ownershipIn(notes)).then(
    () => false,
    (error: unknown) => hasCode(error, "owned"),
  );
}

/**
 * An owner of keys writes a version of the whole map, which the plan of the map's placeholder could not show. So a
 * planned id is followed forward through this run's own writes, but never past a version that another wrote.
 */
export async function afterOwnWrites({ store, name }: ManagedSecret, { ledger }: Connection, planned: string | null) {
  const own = planned === null ? [] : ledger.mergesSince(planned);
  const [newest] = own;
  if (newest === undefined || store.rules.hasCheckAndSet) return newest ?? planned;
  // A write may have landed on a version that it never saw, which only the history shows.
  const ids = (await orMissing(store.history(name, own.length + 1)))?.map(({ id }) => id);
  return isDeepStrictEqual(ids, [...own, planned]) ? newest : planned;
}
