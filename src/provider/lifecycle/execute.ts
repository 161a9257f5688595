import type { Applied, Call, Stored } from "../../framework/definitions.js";
import { promoteVersion } from "../../rotation/promote.js";
import { metadataText, type SecretVersion } from "../../secrets/credential.js";
import { nextNameOf } from "../../secrets/reserved-names.js";
import { causeOf, hasCode, orMissing } from "../../stores/errors.js";
import { copyOf } from "../../stores/linked-copy.js";
import { isUpToDate, readStages } from "../../stores/staging/stages.js";
import { discardSibling } from "../../stores/staging/trash.js";
import type { Store } from "../../stores/store.js";
import { connected, type Session } from "../session.js";
import { attributesOf } from "./attributes.js";
import { sameMap } from "./comparisons.js";
import type { CreationDecision, Refuse, RemovalDecision } from "./decision.js";
import { destroyPolicyOf, type RemovalMethod } from "./destroy-policy.js";
import type { Intent } from "./intent.js";
import type { ResourceKind } from "./kind.js";
import { refusalError, warn } from "./messages.js";
import { hasDrifted, type PrivateNotes, readNotes } from "./notes.js";
import { afterOwnWrites } from "./own-writes.js";
import { predecessorIn } from "./predecessor.js";
import { metadataWaits, resultFor } from "./result.js";
import type { ManagedConfig, ManagedSchema } from "./schema.js";

// The shared life cycle changes the store only through these functions. What to change has been decided already.

export async function executeCreation(
  kind: ResourceKind,
  decision: Exclude<CreationDecision, Refuse>,
  config: ManagedConfig,
  existing: SecretVersion | null,
  call: Call & Session,
): Promise<Applied<ManagedSchema>> {
  if (decision.do === "adopt" && existing) {
    const { computed, notes } = await finishWithMetadata(kind, config, existing, call);
    await kind.recordArguments?.(config, existing.id, call);
    return { computed, notes: { ...notes, written: decision.isOurs ? existing.id : null } };
  }
  const options = { replaces: existing?.id ?? null, metadata: config.metadata ?? existing?.metadata ?? null };
  const { handedOver, predecessor } = connected(call).ledger.of(config.name);
  const model = handedOver ? predecessor : { ids: existing ? [existing.id] : [] };
  const version = await kind.write(config, options, call, model).catch((error: unknown) => {
    if (existing || !hasCode(error, "conflict")) throw error;
    throw refusalError({ is: "name-taken" }, config.name, call);
  });
  if (version.followsDeleted && destroyPolicyOf(config, call.onDestroy) === "delete")
    warn({ is: "follows-deleted" }, version.name, call);
  return finishWithMetadata(kind, config, version, call);
}

/** Vault cannot tell the type of a trashed secret, so one that proves unsuitable goes back into the trash. */
export async function executeRestore(name: string, isSuitable: (type: string) => boolean, call: Call & Session) {
  const { store } = connected(call);
  await store.trash.restore(name);
  // The staged versions of a secret that has since been deleted come back as history, and give no value to adopt.
  const restored = await orMissing(store.read(name));
  if (!restored) return;
  if (isSuitable(restored.type)) warn({ is: "restored" }, name, call);
  else await store.trash.discard(name, restored.id);
}

export async function executeUpdate(
  kind: ResourceKind,
  decided: NonNullable<Intent["update"]>,
  config: ManagedConfig,
  stored: Stored<ManagedSchema>,
  call: Call & Session,
): Promise<Applied<ManagedSchema>> {
  const { store } = connected(call);
  const prior = stored.state;
  const before = readNotes(stored.notes);
  const storedMetadata = before.storedMetadata ?? prior.metadata ?? {};
  const keepsImportedValue = kind.isGenerated ? undefined : (before.imported ?? before.keepsImportedValue);

  if (decided === "write") {
    // Metadata that is carried over is read from the store, because state holds every value of it as text.
    const carriesMetadata = !store.setMetadata && Object.keys(storedMetadata).length > 0;
    const metadata = config.metadata ?? (carriesMetadata ? (await store.readVersion(prior.id ?? "")).metadata : null);
    const version = await kind.write(config, { replaces: prior.id, metadata }, call, predecessorIn(stored));
    return finishWithMetadata(kind, config, version, call);
  }
  if (decided === "relabelCopy") {
    const replaces = await afterOwnWrites(connected(call), config.name, prior.id);
    const original = await store.readVersion(replaces ?? "");
    const options = { replaces, metadata: config.metadata, records: { recipe: original.records?.recipe } };
    const { copy: credential, lostSigner } = await copyOf(store, original);
    if (lostSigner) warn({ is: "signer-unlinked", ca: lostSigner }, original.name, call);
    const copy = await store.write(config.name, credential, options);
    const { computed, notes } = resultFor(kind, config, copy, call);
    return {
      computed,
      notes: { ...notes, written: hasDrifted(before, prior.id) ? before.written : copy.id, keepsImportedValue },
    };
  }
  if (decided === "relabel") await store.setMetadata?.(config.name, config.metadata ?? {});
  if (before.imported) await kind.recordArguments?.(config, prior.id ?? "", call);
  const notes: PrivateNotes = {
    ...before,
    due: undefined,
    imported: undefined,
    keepsImportedValue,
    stage: config.staged ? "unknown" : undefined,
    storedMetadata: metadataWaits(kind, config, store) ? storedMetadata : undefined,
  };
  return { computed: {}, notes };
}

/** The result shows the resource as if it had never been staged, so that an ordinary update can follow. */
export async function executeEndOfStaging(
  kind: ResourceKind,
  how: RemovalMethod,
  { state, notes }: Stored<ManagedSchema>,
  call: Call & Session,
): Promise<Stored<ManagedSchema>> {
  const { store } = connected(call);
  const stages = await readStages(store, state.name);
  if (!isUpToDate(stages, state.id)) throw refusalError({ is: "written-since-plan" }, state.name, call);
  const published = await promoteVersion(store, state.id ?? "");
  await removeSibling(store, state.name, how);
  const before = readNotes(notes);
  return {
    state: { ...state, ...attributesOf(kind, published, state, call) },
    notes: { ...before, written: hasDrifted(before, state.id) ? before.written : published.id },
  };
}

export async function executeRemoval(
  decision: Exclude<RemovalDecision, Refuse>,
  name: string,
  current: SecretVersion | null,
  session: Session,
): Promise<void> {
  const { store, ledger } = connected(session);
  ledger.record(name, { isToBeRemoved: false });
  if (!current || decision.do === "nothing") return;
  if (decision.do === "handOver") return ledger.record(name, { handedOver: current });
  if (decision.withSibling) await removeSibling(store, name, decision.how);
  await (decision.how === "trash" ? store.trash.discard(name, current.id) : store.delete(name));
}

function removeSibling(store: Store, name: string, how: RemovalMethod): Promise<void> {
  return how === "trash" ? discardSibling(store, name) : store.delete(nextNameOf(name));
}

/** A failure to set the metadata is only a warning, since an error would keep the version out of state. */
async function finishWithMetadata(
  kind: ResourceKind,
  config: ManagedConfig,
  version: SecretVersion,
  call: Call & Session,
) {
  const { store } = connected(call);
  if (config.metadata && !sameMap(config.metadata, metadataText(version.metadata))) {
    if (!store.setMetadata) warn({ is: "metadata-missing" }, version.name, call);
    await store.setMetadata?.(config.name, config.metadata).catch((error: unknown) => {
      warn({ is: "metadata-failed", cause: causeOf(error) }, version.name, call);
    });
  }
  return resultFor(kind, config, version, call);
}
