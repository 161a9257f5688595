import { isDeepStrictEqual } from "node:util";
import type { Stored } from "../../framework/definitions.js";
import { isKnown, type Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { childrenLeftBehind } from "../../rotation/ca/dependents.js";
import { type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import { keyNames } from "../../secrets/owned-keys.js";
import { orMissing } from "../../stores/errors.js";
import { readStages, stageForHolder, stageOf } from "../../stores/staging/stages.js";
import type { Stage } from "../../stores/store.js";
import { connected, type Session } from "../session.js";
import { type DestroyPolicy, destroyPolicyOf, gentlerOf } from "./destroy-policy.js";
import type {
  CreationFacts,
  RemovalFacts,
  RenameFacts,
  SharedArguments,
  SigningFacts,
  SuccessionFacts,
  UpdateFacts,
} from "./facts.js";
import type { Intent } from "./intent.js";
import type { ResourceKind } from "./kind.js";
import { readNotes } from "./notes.js";
import { afterOwnWrites } from "./own-writes.js";
import type { ManagedConfig, ManagedSchema } from "./schema.js";
import { viewedBy } from "./view.js";

/** A decision is given only the facts. The version that they describe holds a secret, so only execution sees it. */
export interface Observed<Facts> {
  facts: Facts;
  version: SecretVersion | null;
}

/** The provider's default may differ between a plan and its apply, and then the gentler one holds. */
export function policySincePlan({ state, notes }: Stored<ManagedSchema>, { onDestroy }: Session): DestroyPolicy {
  return destroyPolicyOf(state, gentlerOf(onDestroy, readNotes(notes).defaultOnDestroy ?? "delete"));
}

export async function observeCreation(
  kind: ResourceKind,
  config: ManagedConfig,
  session: Session,
): Promise<Observed<CreationFacts>> {
  const { store, ledger } = connected(session);
  const onExists = config.on_exists ?? "fail";
  const { handedOver } = ledger.of(config.name);
  const version = handedOver ?? (onExists === "fail" ? null : await orMissing(store.read(config.name)));
  const mayAdopt = onExists === "adopt" && !handedOver;
  const facts: CreationFacts = {
    onExists,
    type: kind.type(config) ?? "",
    isGenerated: kind.isGenerated,
    storeFixesType: store.rules.fixesType,
    isHandedOver: handedOver !== undefined,
    existing: version && {
      type: version.type,
      matchesArguments: mayAdopt && (await kind.matches(config, version, store)),
    },
    trashed: mayAdopt ? await store.trash.awaitingRestore(config.name) : null,
  };
  return { facts, version };
}

export async function observeUpdate(
  kind: ResourceKind,
  config: Pending<ManagedConfig & SharedArguments>,
  stored: Stored<ManagedSchema>,
  session: Session,
): Promise<UpdateFacts> {
  const prior = stored.state;
  if (config.name === unknown || !isSameName(config.name, prior.name, session))
    return observeRename(kind, config, stored, session);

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
  const { store } = connected(session);
  const notes = readNotes(stored.notes);
  const value = await kind.observeValue({ config, prior, notes }, store);
  if (!value) return { change: "unknown" };
  return {
    change: "arguments",
    config: shared,
    prior,
    notes,
    value,
    stage: await observeStage(stored, session),
    policy: gentlerOf(destroyPolicyOf(prior, session.onDestroy), statedPolicy(config) ?? "delete"),
    storeFixesType: store.rules.fixesType,
    storeRelabels: store.setMetadata !== undefined,
  };
}

/** Without a refresh the store is asked, or a promotion could publish what a failed consumer was never sent again. */
async function observeStage({ state, notes }: Stored<ManagedSchema>, session: Session): Promise<Stage | undefined> {
  const { stage } = readNotes(notes);
  if (!state.staged) return undefined;
  if (stage !== "unknown") return stage;
  const { store, readOnce } = connected(session);
  const stages = await readStages({ ...store, read: readOnce }, state.name);
  return stages.pending && stages.pending.id !== state.id ? "superseded" : stageForHolder(stages);
}

export function isSameName(a: string, b: string, session: Session): boolean {
  if (withLeadingSlash(a) === withLeadingSlash(b)) return true;
  const { nameKey } = connected(session).store.rules;
  return nameKey(a) === nameKey(b);
}

const statedPolicy = ({ on_destroy }: Pending<ManagedConfig>) =>
  on_destroy === unknown ? undefined : (on_destroy ?? undefined);

export async function observeRename(
  kind: ResourceKind,
  config: Pending<ManagedConfig>,
  { state }: Stored<ManagedSchema>,
  session: Session,
): Promise<RenameFacts> {
  const newName = config.name === unknown ? undefined : config.name;
  const facts = {
    change: "name",
    newName,
    policy: destroyPolicyOf(state, session.onDestroy),
    configuredPolicy: statedPolicy(config),
  } as const;
  if (newName === undefined || config.on_exists === unknown) return { ...facts, target: undefined };

  // For a resource that stages, a version that is not published yet takes the name too.
  const { store, readOnce } = connected(viewedBy({ name: newName, staged: config.staged === true }, session));
  const existing = await orMissing(readOnce(newName));
  const target = existing && {
    onExists: config.on_exists ?? "fail",
    type: kind.type(config) ?? existing.type,
    isGenerated: kind.isGenerated,
    storeFixesType: store.rules.fixesType,
    storedType: existing.type,
  };
  return { ...facts, target: target ?? undefined };
}

/** The plan for a tainted resource is told nothing of it, so it relies on what refresh saw under the same name. */
export function observeSuccession(
  kind: ResourceKind,
  config: Pending<ManagedConfig>,
  followsUpdate: boolean,
  { connection }: Session,
): SuccessionFacts | undefined {
  const inState = config.name === unknown ? undefined : connection?.ledger.of(config.name).inState;
  if (inState?.resourceType !== kind.name) return undefined;
  const isSameType = (kind.type(config) ?? inState.storedType) === inState.storedType;
  return {
    ...inState,
    configuredPolicy: statedPolicy(config),
    canHoldSuccessor: isSameType || !connection?.store.rules.fixesType,
    endsStaging: inState.hasStagedVersion && !config.staged,
    successorAdopts: config.on_exists === "adopt",
    followsUpdate,
  };
}

/** This makes requests, so it is only for a secret that is to get a new value. Refresh has read that secret already. */
export async function observeSigning(name: string, storedType: string | null, session: Session): Promise<SigningFacts> {
  const { connection } = session;
  const authorities = connection?.store.authorities;
  if (!authorities || storedType?.toLowerCase() !== "certificate") return { leftBehind: [] };
  const version = await orMissing(connection.readOnce(name));
  return { leftBehind: version && certificateOf(version)?.ca ? await childrenLeftBehind(authorities, version) : [] };
}

function maySucceed({ name, keys }: NonNullable<Intent["successor"]>, held: string, session: Session): boolean {
  const heldKeys = session.ownedKeys && keyNames(session.ownedKeys);
  return name === null || (isSameName(name, held, session) && isDeepStrictEqual(keys, heldKeys));
}

export async function observeRemoval(
  stored: Stored<ManagedSchema>,
  { removal, successor }: Intent,
  session: Session,
): Promise<Observed<RemovalFacts>> {
  const { name, id } = stored.state;
  const { store, ledger } = connected(session);
  const policy = removal ? destroyPolicyOf(stored.state, session.onDestroy) : policySincePlan(stored, session);
  const sameNameSuccessor = successor && maySucceed(successor, name, session) ? successor : undefined;
  // A secret that is simply retained need not be readable.
  const version = policy === "retain" && !sameNameSuccessor ? null : await orMissing(store.read(name));
  const mayHaveStray = version !== null && removal !== undefined && !stored.state.staged;
  const facts: RemovalFacts = {
    ...ledger.usesOf(name),
    policy,
    announced: removal && isSameName(removal.name, name, session) ? removal.how : undefined,
    successor: sameNameSuccessor && {
      isNameKnown: sameNameSuccessor.name !== null,
      adopts: sameNameSuccessor.adopts,
      fitsStoredType:
        !store.rules.fixesType || sameNameSuccessor.type === null || sameNameSuccessor.type === version?.type,
    },
    planned: {
      active: version ? await afterOwnWrites(connected(session), name, id) : id,
      transitional: readNotes(stored.notes).transitional,
    },
    current: version && { active: version.id, transitional: version.transitional?.id, type: version.type },
    strayStage: mayHaveStray ? await stageOf(store, version) : undefined,
  };
  return { facts, version };
}
