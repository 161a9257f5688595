import type { Applied, Call, Stored } from "../../framework/definitions.js";
import { type Credential, metadataText, type SecretVersion } from "../../secrets/credential.js";
import { hasCode, StoreError } from "../../stores/errors.js";
import { linkedCopy } from "../../stores/linked-copy.js";
import { connected, type Session } from "../session.js";
import { sameMap } from "./comparisons.js";
import type { CreationDecision, Refuse, RemovalDecision } from "./decision.js";
import { destroyPolicyOf } from "./destroy-policy.js";
import type { Intent } from "./intent.js";
import type { ResourceKind } from "./kind.js";
import { refusalError, warn } from "./messages.js";
import { hasDrifted, type PrivateNotes, readNotes } from "./notes.js";
import { predecessorIn } from "./predecessor.js";
import { metadataWaits, resultFor } from "./result.js";
import type { ManagedConfig, ManagedSchema } from "./schema.js";

// Every change that a resource makes to a store is made here. What to change has been decided already.

export async function executeCreation(
  kind: ResourceKind,
  decision: Exclude<CreationDecision, Refuse>,
  config: ManagedConfig,
  existing: SecretVersion | null,
  call: Call & Session,
): Promise<Applied<ManagedSchema>> {
  if (decision.do === "adopt" && existing) {
    const { computed, notes } = await labelled(kind, config, existing, call);
    return { computed, notes: { ...notes, written: decision.isOurs ? existing.id : null } };
  }
  const options = { replaces: existing?.id ?? null, metadata: config.metadata ?? existing?.metadata ?? null };
  const { handedOver, predecessor } = connected(call).ledger.of(config.name);
  const model = handedOver ? predecessor : { ids: existing ? [existing.id] : [] };
  const version = await kind.write(config, options, call, model).catch((error: unknown) => {
    if (existing || !hasCode(error, "conflict")) throw error;
    throw refusalError({ is: "name-taken" }, config.name);
  });
  if (version.followsDeleted && destroyPolicyOf(config, call.onDestroy) === "delete")
    warn({ is: "follows-deleted" }, version.name, call.report);
  return labelled(kind, config, version, call);
}

/** Vault cannot tell the type of a trashed secret, so one that proves unsuitable goes back into the trash. */
export async function executeRestore(name: string, isSuitable: (type: string) => boolean, call: Call & Session) {
  const { trash } = connected(call).store;
  const restored = await trash.restore(name);
  if (isSuitable(restored.type)) warn({ is: "restored" }, name, call.report);
  else await trash.discard(name, restored.id);
}

export async function executeUpdate(
  kind: ResourceKind,
  decided: NonNullable<Intent["update"]>,
  config: ManagedConfig,
  stored: Stored<ManagedSchema>,
  call: Call & Session,
): Promise<Applied<ManagedSchema>> {
  const { store } = connected(call);
  const [prior, before] = [stored.state, readNotes(stored.notes)];
  const storedMetadata = before.storedMetadata ?? prior.metadata ?? {};
  const current = () => store.readVersion(prior.id ?? "");

  if (decided === "write") {
    // Kept metadata is read back, because state has turned its other values into text.
    const carriesMetadata = !store.setMetadata && Object.keys(storedMetadata).length > 0;
    const metadata = config.metadata ?? (carriesMetadata ? (await current()).metadata : null);
    const version = await kind.write(config, { replaces: prior.id, metadata }, call, predecessorIn(stored));
    return labelled(kind, config, version, call);
  }
  if (decided === "relabelCopy") {
    const original = await current();
    const options = { replaces: prior.id, metadata: config.metadata, records: { recipe: original.records?.recipe } };
    const copy = await store.write(config.name, await copyOf(original, call), options);
    const { computed, notes } = resultFor(kind, config, copy, call);
    return { computed, notes: { ...notes, written: hasDrifted(before, prior.id) ? before.written : copy.id } };
  }
  if (decided === "relabel") await store.setMetadata?.(config.name, config.metadata ?? {});
  const notes: PrivateNotes = {
    ...before,
    due: undefined,
    imported: undefined,
    storedMetadata: metadataWaits(kind, config, store) ? storedMetadata : undefined,
  };
  return { computed: {}, notes };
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
  if (decision.do === "handOver") ledger.record(name, { handedOver: current });
  else if (decision.how === "trash") await store.trash.discard(name, current.id);
  else await store.delete(name);
}

/** The credential that repeats a version. A certificate keeps the link to its CA wherever the store allows that. */
async function copyOf(version: SecretVersion, call: Call & Session): Promise<Credential> {
  const { store } = connected(call);
  const ca = version.type === "certificate" ? (await store.authorities?.linksOf(version.name))?.signer : undefined;
  const copy = await linkedCopy(store, version, ca);
  if (ca && copy.value === version.value) warn({ is: "signer-unlinked", ca }, version.name, call.report);
  return copy;
}

/** Gives a version the configured metadata. This never fails, since an error would keep the version out of state. */
async function labelled(kind: ResourceKind, config: ManagedConfig, version: SecretVersion, call: Call & Session) {
  const { store } = connected(call);
  if (config.metadata && !sameMap(config.metadata, metadataText(version.metadata))) {
    if (!store.setMetadata) warn({ is: "metadata-missing" }, version.name, call.report);
    await store.setMetadata?.(config.name, config.metadata).catch((error: unknown) => {
      const cause = error instanceof StoreError ? error.message : "The run was interrupted.";
      warn({ is: "metadata-failed", cause }, version.name, call.report);
    });
  }
  return resultFor(kind, config, version, call);
}
