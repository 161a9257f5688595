import type { Call, Stored } from "../../framework/definitions.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import { nextRotation, rolledBack } from "../../secrets/rotation.js";
import { quoted } from "../../secrets/text.js";
import { hasCode, orMissing } from "../../stores/errors.js";
import { connected, type Session } from "../session.js";
import { attributesOf } from "./attributes.js";
import { destroyPolicyOf } from "./destroy-policy.js";
import type { ResourceKind } from "./kind.js";
import { mayHoldOthersKeys } from "./map-rewrite.js";
import { type PrivateNotes, readNotes } from "./notes.js";
import { predecessorIn } from "./predecessor.js";
import type { ManagedSchema } from "./schema.js";

/** A deleted secret leaves state like a missing one, so the user is told in time that it could be restored instead. */
function warnIfDeleted(error: unknown, { report }: Call): never {
  if (hasCode(error, "deleted"))
    report.warn(
      "The secret was deleted, and can be restored",
      `${error.message} Otherwise this plan creates it again.`,
    );
  throw error;
}

/** State always moves to the current version. The notes let the plan decide what to do about that version. */
export async function refresh(
  kind: ResourceKind,
  stored: Stored<ManagedSchema>,
  call: Call & Session,
): Promise<Stored<ManagedSchema> | null> {
  const { state } = stored;
  const before = readNotes(stored.notes);
  const { store, readOnce, ledger } = connected(call);
  const version = await orMissing(readOnce(state.name).catch((error: unknown) => warnIfDeleted(error, call)));
  if (!version) return null;
  const policy = destroyPolicyOf(state, call.onDestroy);
  const isMidRotation = version.transitional !== undefined;
  const inState = { resourceType: kind.name, policy, storedType: version.type, isMidRotation };
  ledger.record(state.name, { inState: { ...inState, hasStagedVersion: version.stage !== undefined } });

  const sameVersion = version.id === state.id;
  // While a CA is rotated, CredHub copies its children to new versions with the same certificate.
  const isInState = (other?: SecretVersion) =>
    other !== undefined && "certificate" in state && state.certificate === certificateOf(other)?.toString();
  const sameValue = sameVersion || isInState(version);
  const origin = version.records?.isRollback ? rolledBack : "written outside Terraform";
  const rotation_reason = sameValue ? state.rotation_reason : origin;
  // Once the version in which some keys first appeared is pruned, their time moves with each write to their map. That
  // must not put off a rotation.
  const last_generation = sameValue || version.mayBeOlder ? state.last_generation : null;
  const fresh = attributesOf(kind, version, { ...state, rotation_reason, last_generation }, call);
  // orange-cloudfoundry/credhub saved a hash of the value, and replacing it would update whatever refers to it.
  const inheritedSignature = sameVersion && call.plaintextInState && /^[0-9a-f]{128}$/.test(state.signature ?? "");
  const next = {
    ...state,
    ...fresh,
    type: kind.isGenerated ? fresh.type : state.type,
    metadata: before.storedMetadata ? state.metadata : fresh.metadata,
    signature: inheritedSignature ? state.signature : fresh.signature,
    // A staged version may have been sent again under another revision, which its consumers now hold.
    revision: (fresh.fingerprint === state.fingerprint && state.revision) || fresh.revision,
    rotation_reason,
  };

  const written = before.written === undefined ? state.id : before.written;
  const acceptsAnyVersion = kind.isGenerated && state.on_drift !== "repair";
  const keepsOwnValue = written === state.id && (sameValue || isInState(version.transitional));
  const isAccepted = acceptsAnyVersion || keepsOwnValue;
  // A second rotation would only add to the values that consumers may hold, so it waits for the first to be published.
  const rotation = version.stage === "pending" ? undefined : nextRotation(next);
  const notes: PrivateNotes = {
    written: isAccepted ? version.id : written,
    due: rotation && Date.parse(rotation.at) <= Date.now() ? rotation.reason : undefined,
    midRotation: version.transitional ? true : undefined,
    transitional: version.transitional?.id,
    stage: version.stage,
    defaultOnDestroy: call.onDestroy === "delete" ? undefined : call.onDestroy,
    storedMetadata: before.storedMetadata && fresh.metadata,
    imported: before.imported,
    keepsImportedValue: before.keepsImportedValue,
    ...(await kind.inspect?.(next, version, call)),
    // The run that imports a certificate does not reissue it for a CA that has a newer version. The next run does.
    ...(before.isUnrefreshed ? { signerChanged: undefined } : {}),
  };
  if (kind.isGenerated && version.type !== kind.type(state)) {
    call.report.warn(
      "The secret has another type",
      `${quoted(version.name)} is now of type ${version.type}. If it is no longer this resource's, ` +
        "remove the resource from state so that destroying it does not delete the secret.",
    );
  }
  ledger.record(state.name, {
    predecessor: predecessorIn({ state: next, notes }),
    mayHoldOthersKeys: mayHoldOthersKeys(notes, version.id),
  });
  const isToBeRepaired = !isAccepted && state.on_drift !== "adopt";
  return { state: isToBeRepaired ? { ...next, ...kind.argumentsAfterDrift?.(state, version, store) } : next, notes };
}
