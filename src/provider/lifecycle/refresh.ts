import type { Applied, Call } from "../../framework/definitions.js";
import { readDelivery, undeliveredSince } from "../../managed/advisory.js";
import type { ManagedSecret } from "../../managed/secret.js";
import type { Snapshot } from "../../managed/snapshot.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import { missingKeysOf } from "../../secrets/owned-keys.js";
import { nextRotation, rolledBack } from "../../secrets/rotation.js";
import { hasCode } from "../../stores/errors.js";
import type { CurrentVersion } from "../../stores/store.js";
import { importTriggers, validArguments } from "../discovery/imported-arguments.js";
import { requireValidName } from "../readers/choose.js";
import { connected, type Session, secretAt } from "../session.js";
import { attributesOf } from "./attributes.js";
import { refreshedRevision } from "./delivery.js";
import { destroyPolicyOf } from "./destroy-policy.js";
import { parseImportId, placeOf } from "./keys.js";
import type { ResourceKind } from "./kind.js";
import { turnIn } from "./logins.js";
import { mayHoldOthersKeys } from "./map-rewrite.js";
import { refusalError, warn } from "./messages.js";
import { hasDrifted, type PrivateNotes, readNotes, recordedOf, unlessDefaultPolicy } from "./notes.js";
import { predecessorIn } from "./predecessor.js";
import type { Managed, ManagedSchema } from "./schema.js";

// Refresh and import bring state up to the current version, and note whatever the plan needs to decide about it.

export async function refresh(kind: ResourceKind, stored: Managed, call: Call & Session): Promise<Managed | null> {
  const { state } = stored;
  const before = readNotes(stored.notes);
  const secret = secretAt(placeOf(kind, state.name, state), call);
  const seen = await secret.look({ staged: state.staged, held: state.id });
  const { current: version, contents } = seen;
  // A deleted secret leaves state like a missing one, so the user is told in time that it could be restored instead.
  if (!version && hasCode(contents.absence, "deleted"))
    call.report.warn(
      "The secret was deleted, and can be restored",
      `${contents.absence.message} Otherwise this plan creates it again.`,
    );
  // A secret that is older than the unconfirmed creation is someone else's.
  if (!version || Date.parse(version.createdAt) < Date.parse(before.unconfirmedSince ?? "")) return null;

  const { next, storedMetadata, isAccepted, hasNewValue } = follow(kind, stored, version, call);
  // A second rotation would only add to the values that consumers may hold, so it waits for the first to be published.
  const rotation = seen.pending ? undefined : nextRotation(next);
  const written = isAccepted ? version.id : before.written === undefined ? state.id : before.written;
  // State from orange-cloudfoundry/credhub has no notes, and taking it over must plan no change.
  const isAdopted = isAccepted && hasNewValue && !kind.isPlaceholder && before.written !== undefined;
  const notes: PrivateNotes = {
    written,
    token: before.token,
    delivery: await deliveryStatus(secret, seen, before, isAdopted),
    recipe: secret.store.recordRecipe && recipeStatus(before, version),
    due: rotation && Date.parse(rotation.at) <= Date.now() ? rotation.reason : undefined,
    midRotation: version.transitional ? true : undefined,
    transitional: version.transitional?.id,
    stage: seen.pending ? "pending" : undefined,
    turn: seen.pending && kind.schema.usernames ? turnIn(seen) : undefined,
    defaultOnDestroy: unlessDefaultPolicy(call.onDestroy),
    storedMetadata,
    imported: before.imported,
    keepsImportedValue: before.keepsImportedValue,
    ...(await kind.inspect?.(next, version, call)),
    // The run that imports a certificate does not reissue it for a CA that has a newer version. The next run does.
    ...(before.isUnrefreshed ? { signerChanged: undefined } : {}),
  };

  const missing = missingKeysOf(version.id);
  if (missing.length > 0) warn({ is: "keys-missing", missing }, secret.place, call);
  if (kind.isGenerated && version.type !== kind.type(state))
    warn({ is: "other-type", stored: version.type }, secret.place, call);
  connected(call).ledger.record(secret, {
    inState: {
      resourceType: kind.name,
      policy: destroyPolicyOf(state, call.onDestroy),
      storedType: version.type,
      isMidRotation: version.transitional !== undefined,
      hasStagedVersion: seen.isStaged,
    },
    predecessor: predecessorIn({ state: next, notes }),
    mayHoldOthersKeys: mayHoldOthersKeys(notes, version.id),
  });
  const isToBeRepaired = !isAccepted && state.on_drift !== "adopt";
  return {
    state: isToBeRepaired ? { ...next, ...kind.argumentsAfterDrift?.(state, version, secret.rules) } : next,
    notes,
  };
}

async function deliveryStatus(
  secret: ManagedSecret,
  seen: Snapshot,
  before: PrivateNotes,
  isAdopted: boolean,
): Promise<PrivateNotes["delivery"]> {
  if (undeliveredSince(await readDelivery(secret, seen), seen)) return "failed";
  return isAdopted || before.delivery === "new" ? "new" : undefined;
}

/** A recipe is missing only from the very version that had one, or should have. A version set by hand never had one. */
function recipeStatus({ recipe, written }: PrivateNotes, version: SecretVersion): PrivateNotes["recipe"] {
  return recordedOf(version) ?? (recipe && written === version.id ? "missing" : undefined);
}

/** State always moves to the current version. The resource accepts that as its own unless it is to be repaired. */
function follow(kind: ResourceKind, { state, notes }: Managed, version: CurrentVersion, call: Call & Session) {
  const before = readNotes(notes);
  const sameVersion = version.id === state.id;
  // While a CA is rotated, CredHub copies its children to new versions with the same certificate.
  const isInState = (other?: SecretVersion) =>
    other !== undefined && "certificate" in state && state.certificate === certificateOf(other)?.toString();
  // Once the version in which some keys got their value is pruned, their id and time move with each write to their map.
  // That is no drift, and must not put off a rotation.
  const sameValue = sameVersion || isInState(version) || version.mayBeOlder || state.id === null;
  const origin = version.records?.isRollback ? rolledBack : "written outside Terraform";
  const rotation_reason = sameValue ? state.rotation_reason : origin;
  const last_generation = sameValue ? state.last_generation : null;
  const fresh = attributesOf(kind, version, { ...state, rotation_reason, last_generation }, call);
  // orange-cloudfoundry/credhub saved a hash of the value, and replacing it would update whatever refers to it.
  const inheritedSignature = sameVersion && call.plaintextInState && /^[0-9a-f]{128}$/.test(state.signature ?? "");
  const next = {
    ...state,
    ...fresh,
    type: kind.isGenerated ? fresh.type : state.type,
    metadata: before.storedMetadata ? state.metadata : fresh.metadata,
    signature: inheritedSignature ? state.signature : fresh.signature,
    revision: refreshedRevision(state, fresh),
    rotation_reason,
  };
  // The steps of a CA's rotation plan no change of the certificates that they reissue.
  const isInRotation = version.transitional !== undefined || ("ca" in state && Boolean(state.ca));
  const hasNewValue = !sameValue && !isInRotation && fresh.fingerprint !== state.fingerprint;
  const acceptsAnyVersion = kind.isGenerated && state.on_drift !== "repair";
  const keepsOwnValue = !hasDrifted(before, state.id) && (sameValue || isInState(version.transitional));
  return {
    next,
    storedMetadata: before.storedMetadata && fresh.metadata,
    isAccepted: acceptsAnyVersion || keepsOwnValue,
    hasNewValue,
  };
}

export async function importSecret(
  kind: ResourceKind,
  id: string,
  call: Call & Session,
): Promise<Applied<ManagedSchema>> {
  const { store } = connected(call);
  const { name, keyArguments } = await parseImportId(kind, id, store);
  requireValidName(name, store);
  const secret = secretAt(placeOf(kind, name, { ...keyArguments, type: "value" }), call);
  const { published: version, contents, isStaged, stages } = await secret.look({ staged: !kind.isPlaceholder });
  if (!version) throw contents.absence;
  const wanted = kind.isGenerated ? kind.type({}) : undefined;
  if (wanted && wanted !== version.type)
    throw refusalError({ is: "wrong-type", stored: version.type, wanted, isGenerated: true }, { name });
  const missing = missingKeysOf(version.id);
  if (missing.length > 0) throw refusalError({ is: "keys-incomplete", missing }, secret.place);
  const { computed, notes } = await importVersion(kind, name, { version, isStaged }, call);
  const usernames = kind.schema.usernames && stages.staging?.usernames;
  const logins = usernames && { usernames, username: null, staged: null };
  return { computed: { ...computed, ...keyArguments, ...logins }, notes };
}

/** Imports and queries share this state, so each result of a query shows what its import would record. */
export async function importVersion(
  kind: ResourceKind,
  name: string,
  { version, isStaged }: { version: CurrentVersion; isStaged: boolean },
  call: Call & Session,
): Promise<Applied<ManagedSchema>> {
  const found = await kind.importedArguments?.(version, connected(call));
  const computed = {
    ...attributesOf(kind, version, { rotate_interval: null }, call),
    ...validArguments(kind.schema, found ?? {}, name, call.report),
    name,
    // A configuration without `staged` then ends the staging, instead of leaving it to go on with nothing to publish it.
    ...(isStaged && { staged: true }),
    // Only an update can clear the imported note, and hosts never apply an empty plan. Written configuration lacks
    // this trigger, and so gets that update. Generated configuration repeats it, and hosts need its plan to be empty.
    rotation_triggers: importTriggers,
    rotation_reason: "imported",
  };
  const notes: PrivateNotes = { written: version.id, imported: true, isUnrefreshed: true };
  return { computed, notes };
}
