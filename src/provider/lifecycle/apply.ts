import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Applied, Call } from "../../framework/definitions.js";
import type { Advisory } from "../../managed/advisory.js";
import { marksFor, saveAdvisory } from "../../managed/advisory.js";
import { keepingTrust, removeUnlessNeeded } from "../../managed/ca/changes.js";
import type { ManagedSecret } from "../../managed/secret.js";
import type { NewValue, Ownership } from "../../managed/slot.js";
import { isRecipe } from "../../managed/slot.js";
import type { Snapshot } from "../../managed/snapshot.js";
import { isUpToDate, requireCurrent } from "../../managed/snapshot.js";
import { restoreFromTrash } from "../../managed/trash.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { metadataText } from "../../secrets/credential.js";
import { isSameVersion } from "../../secrets/owned-keys.js";
import { timestamp } from "../../secrets/text.js";
import { causeOf, conflict, hasCode, orForbidden, StoreError } from "../../stores/errors.js";
import { copyOf } from "../../stores/linked-copy.js";
import type { Session } from "../session.js";
import { connected, secretAt } from "../session.js";
import { attributesOf } from "./attributes.js";
import { decideCreation, decideTypeClash } from "./decide-creation.js";
import { decideRemoval } from "./decide-removal.js";
import { sameMap } from "./decide-update.js";
import type { CreationFacts } from "./facts.js";
import { placeOf } from "./keys.js";
import type { ResourceKind } from "./kind.js";
import { announce, refusalError, warn } from "./messages.js";
import type { Intent, PrivateNotes } from "./notes.js";
import { hasDrifted, ownershipIn, readIntent, readNotes, recordedOf, unlessDefaultPolicy } from "./notes.js";
import { afterOwnWrites, observeCreation, observeRemoval } from "./observe.js";
import { predecessorIn } from "./predecessor.js";
import type { Managed, ManagedConfig, ManagedSchema } from "./schema.js";
import { signerIn } from "./signers.js";

// Apply carries a decision out. A creation and a removal observe the store again, because a saved plan may be old. An
// update does what its plan decided, provided that the version in state is still current.

type Result = Applied<ManagedSchema> & { notes: PrivateNotes };

/** The store's clock may be this far behind ours. Beyond that, a secret that we wrote is taken for someone else's. */
const clockToleranceMilliseconds = 5000;

/** One resource's change, with all that each step of it needs. */
export interface Application {
  kind: ResourceKind;
  config: ManagedConfig;
  secret: ManagedSecret;
  ownership: Ownership;
  call: Call & Session;
}

export function applicationOf(
  kind: ResourceKind,
  config: ManagedConfig,
  call: Call & Session,
  ownership?: Ownership,
): Application {
  const secret = secretAt(placeOf(kind, config.name, config), call);
  const token = secret.owned && randomBytes(9).toString("base64url");
  return { kind, config, secret, call, ownership: !ownership || ownership.isNew ? { token, isNew: true } : ownership };
}

export function create(kind: ResourceKind, config: ManagedConfig, call: Call & Session) {
  const { ledger } = connected(call);
  const place = placeOf(kind, config.name, config);
  return ledger.inTurn(config.name, async (): Promise<Applied<ManagedSchema>> => {
    const { handedOver, predecessor } = ledger.of(place);
    const application = applicationOf(kind, config, call, handedOver && predecessor?.ownership);
    try {
      const applied = await takeName(application);
      ledger.record(place, { isCreated: true });
      return applied;
    } catch (failure) {
      if (!handedOver) throw failure;
      // The old resource has left state. Its version goes back in, tainted, so that the next run replaces it again.
      warn({ is: "replacement-unfinished" }, place, call);
      const { computed, notes } = resultFor(application, handedOver);
      return { computed, notes: { ...notes, token: predecessor?.ownership?.token } satisfies PrivateNotes, failure };
    } finally {
      ledger.record(place, { handedOver: undefined });
    }
  });
}

async function takeName(application: Application, mayRestore = true): Promise<Applied<ManagedSchema>> {
  const { kind, config, secret, call, ownership } = application;
  const { facts, seen } = await observeCreation(kind, config, secret, connected(call));
  const decision = announce(decideCreation(mayRestore ? facts : { ...facts, trashed: null }), secret.place, call);
  if (decision.do === "adopt") return adopt(application, seen, decision.isOurs);
  if (decision.do === "restore") {
    await restore(application, facts);
    return takeName(application, false);
  }

  const { handedOver, predecessor } = connected(call).ledger.of(secret);
  if (handedOver && !isUpToDate(seen, handedOver.id)) throw conflict(secret.name, handedOver.id);
  const { current } = seen;
  const model = handedOver ? predecessor : { ids: current ? [current.id] : [] };
  const value = await kind.newValue(config, secret, model);
  const unconfirmedSince = timestamp(Date.now() - clockToleranceMilliseconds);
  try {
    return await write(application, seen, value);
  } catch (failure) {
    if (current || facts.onExists !== "fail") throw failure;
    if (hasCode(failure, "conflict")) throw refusalError({ is: "name-taken" }, secret.place);
    const isCertain =
      failure instanceof StoreError && !hasCode(failure, "unreachable", "unavailable", "bad_reply", "login");
    if (isCertain) throw failure;
    // If the write has landed, nothing but state can say that the secret is this resource's.
    warn({ is: "creation-unconfirmed" }, secret.place, call);
    return { computed: {}, notes: { unconfirmedSince, token: ownership.token } satisfies PrivateNotes, failure };
  }
}

/** Vault cannot tell the type of a trashed secret, so one that proves unsuitable goes back into the trash. */
async function restore({ secret, call }: Application, facts: CreationFacts): Promise<void> {
  await restoreFromTrash(secret);
  const seen = await secret.look({ staged: true });
  if (!seen.current) return;
  if (decideTypeClash(facts, seen.current.type)) await secret.remove(seen, "trash");
  else warn({ is: "restored" }, secret.place, call);
}

export async function adopt(application: Application, seen: Snapshot, isOurs: boolean): Promise<Result> {
  const version = requireCurrent(seen);
  const { computed, notes } = await finishWithMetadata(application, seen, version);
  await takeOver(application, seen, version);
  await describeResource(application);
  return { computed, notes: { ...notes, written: isOurs ? version.id : null } };
}

/** Tells the store what it must know of a value that the resource did not write. A failure is only a warning. */
async function takeOver(
  { kind, config, secret, ownership, call }: Application,
  seen: Snapshot,
  version: SecretVersion,
) {
  try {
    const recipe = seen.pending ? undefined : await kind.recipeToRecord?.(config, version, secret);
    // Recording how a whole secret was generated takes a grant that managing it does not need.
    const taking = seen.contents.takeOver({ recipe, ownership });
    await (secret.owned ? taking : orForbidden(taking));
    if (config.staged) await secret.startStaging(config.usernames ?? undefined);
  } catch (error) {
    warn({ is: "not-recorded", cause: causeOf(error) }, secret.place, call);
  }
}

async function write(application: Application, seen: Snapshot, value: NewValue): Promise<Result> {
  const { kind, config, secret, ownership, call } = application;
  const metadata = config.metadata ?? seen.current?.metadata ?? null;
  const warnings = call.report.all.length;
  const described = resourceOf(application);
  // A first supplied value has nothing to be rolled back to, so a request to say that it would be repaired is spared.
  const isWorthRecording = seen.current || isRecipe(value) || described?.rotate_interval || described?.renew_before;
  const resource = isWorthRecording ? described : undefined;
  const marks = marksFor(secret, config.staged === true, { resource });
  const written = await keepingTrust(secret, seen, { value, isStaged: config.staged }, () =>
    secret.write(seen, value, {
      metadata,
      ownership,
      marks,
      staged: config.staged,
      usernames: config.usernames ?? null,
    }),
  );
  // The write warns if it could not record the recipe, and the next plan then mends that.
  const recipe = isRecipe(value) && call.report.all.length > warnings ? "recorded" : recordedOf(written);
  if (!marks && (resource || seen.current)) await describeResource(application);
  kind.checkWritten?.(config, { value, written, replaced: seen.current }, call.report);
  const { computed, notes } = await finishWithMetadata(application, seen, written);
  return { computed, notes: { ...notes, recipe: secret.store.recordRecipe && recipe } };
}

function resourceOf({ kind, config }: Application): Advisory["resource"] {
  const repairs = kind.repairedBy ? kind.repairedBy(config) : config.on_drift === "repair" ? "on_drift" : undefined;
  const resource = {
    rotate_interval: config.rotate_interval || undefined,
    renew_before: config.renew_before || undefined,
    repairs,
  };
  return Object.values(resource).some(Boolean) ? resource : undefined;
}

/** Lets commands act as the resource would. That takes a grant which managing a secret does not need. */
async function describeResource(application: Application, more: Advisory = {}): Promise<void> {
  const { secret, config, call } = application;
  const saving = saveAdvisory(secret, config.staged === true, { resource: resourceOf(application), ...more });
  await orForbidden(saving).catch((error: unknown) =>
    warn({ is: "not-recorded", cause: causeOf(error) }, secret.place, call),
  );
}

/** A failure to set the metadata is only a warning, since an error would keep the version out of state. */
async function finishWithMetadata(application: Application, seen: Snapshot, version: SecretVersion): Promise<Result> {
  const { config, secret, call } = application;
  if (config.metadata && !sameMap(config.metadata, metadataText(version.metadata))) {
    if (!secret.store.setMetadata) warn({ is: "metadata-missing" }, secret.place, call);
    await secret.setMetadata(seen, config.staged, config.metadata).catch((error: unknown) => {
      warn({ is: "metadata-failed", cause: causeOf(error) }, secret.place, call);
    });
  }
  return resultFor(application, version);
}

/** While metadata waits for the next version, state shows the configured metadata and the notes keep the store's. */
const metadataWaits = ({ kind, config, secret }: Application) =>
  config.metadata !== null && kind.isGenerated && !secret.store.setMetadata;

/** The resource takes this version as its own, so its notes and its rotation interval start afresh. */
function resultFor(application: Application, version: SecretVersion): Result {
  const { kind, config, secret, ownership, call } = application;
  connected(call).deliveries.expect(secret, config.staged === true, version.id);
  const notes: PrivateNotes = {
    written: version.id,
    defaultOnDestroy: unlessDefaultPolicy(call.onDestroy),
    token: ownership.token,
    stage: config.staged ? "unknown" : undefined,
    storedMetadata: metadataWaits(application) ? metadataText(version.metadata) : undefined,
  };
  return { computed: attributesOf(kind, version, { ...config, last_generation: null }, call), notes };
}

export function update(kind: ResourceKind, config: ManagedConfig, stored: Managed, call: Call & Session) {
  const { update: decided, endsStaging } = readIntent(stored.notes) ?? {};
  if (!decided) throw new Error("The host applied an update that it had not planned with known arguments.");
  const application = applicationOf(kind, config, call, ownershipIn(readNotes(stored.notes)));
  return connected(call).ledger.inTurn(config.name, async () => {
    if (!endsStaging) return carryOut(application, decided, stored);
    const unstaged = await endStaging(application, stored);
    const { computed, notes } = await carryOut(application, decided, unstaged);
    return { computed: { ...unstaged.state, ...computed }, notes };
  });
}

async function carryOut(
  application: Application,
  decided: NonNullable<Intent["update"]>,
  stored: Managed,
): Promise<Result> {
  const { kind, config, secret, ownership, call } = application;
  const [prior, before] = [stored.state, readNotes(stored.notes)];
  const look = () => secret.look({ staged: config.staged, held: prior.id });
  const keepsImportedValue = kind.isGenerated ? undefined : (before.imported ?? before.keepsImportedValue);

  if (decided === "write" || decided === "relabelCopy") {
    const [seen, planned] = [await look(), await afterOwnWrites(secret, connected(call), prior.id)];
    // A resource that turns staging on may find a pending version that it never held, which its own then follows.
    if (!isUpToDate(seen, planned) && !isSameVersion(seen.published?.id, planned)) throw conflict(secret.name, planned);
    if (decided === "write")
      return write(application, seen, await kind.newValue(config, secret, predecessorIn(stored)));

    const original = requireCurrent(seen);
    const { copy, lostSigner } = await copyOf(secret.store, original);
    if (lostSigner) warn({ is: "signer-unlinked", ca: lostSigner }, secret.place, call);
    const records = { recipe: original.records?.recipe };
    const written = await secret.write(seen, copy, { metadata: config.metadata, records, staged: config.staged });
    if (resourceOf(application) || prior.rotate_interval) await describeResource(application);
    const { computed, notes } = resultFor(application, written);
    return {
      computed,
      notes: { ...notes, written: hasDrifted(before, prior.id) ? before.written : written.id, keepsImportedValue },
    };
  }

  if (decided === "relabel") await secret.setMetadata(await look(), config.staged, config.metadata ?? {});
  if (before.imported || before.recipe === "missing") {
    const seen = await look();
    if (seen.current && isUpToDate(seen, prior.id)) await takeOver(application, seen, seen.current);
  } else if (secret.owned && before.delivery === "new") {
    // Unless the map's record has the adopted value, a return to the one before it would look as if nothing had happened.
    await orForbidden((await look()).contents.takeOver({ ownership }));
  }
  if (config.staged && (!prior.staged || !isDeepStrictEqual(config.usernames, prior.usernames)))
    await secret.startStaging(config.usernames ?? undefined);
  // The mark of a failed delivery is cleared first, since no block may be left that would open the version and close it.
  await describeResource(application, before.delivery === "failed" ? { delivery: undefined } : {});
  const isNoLongerDescribed = before.recipe === "described" && !resourceOf(application);
  const isResent = before.delivery === "failed" || readIntent(stored.notes)?.resends;
  const isSent = before.imported || before.delivery === "new" || isResent;
  if (isSent && prior.id) connected(call).deliveries.expect(secret, config.staged === true, prior.id);
  const notes: PrivateNotes = {
    ...before,
    delivery: undefined,
    due: undefined,
    turn: undefined,
    imported: undefined,
    recipe: before.recipe === "missing" || isNoLongerDescribed ? undefined : before.recipe,
    token: ownership.token,
    keepsImportedValue,
    stage: config.staged ? "unknown" : undefined,
    storedMetadata: metadataWaits(application) ? (before.storedMetadata ?? prior.metadata ?? {}) : undefined,
  };
  return { computed: { rotation_reason: prior.rotation_reason }, notes };
}

/** The result shows the resource as if it had never been staged, so that an ordinary update can follow. */
async function endStaging({ kind, secret, call }: Application, { state, notes }: Managed): Promise<Managed> {
  const seen = await secret.look({ staged: true, held: state.id });
  const { published } = seen;
  if (seen.pending || !published || !isUpToDate(seen, state.id))
    throw refusalError({ is: "written-since-plan" }, secret.place);
  await secret.endStaging(seen);
  const before = readNotes(notes);
  return {
    state: { ...state, ...attributesOf(kind, published, state, call) },
    notes: { ...before, written: hasDrifted(before, state.id) ? before.written : published.id },
  };
}

export function destroy(kind: ResourceKind, stored: Managed, call: Call & Session): Promise<void> {
  const { ledger } = connected(call);
  const secret = secretAt(placeOf(kind, stored.state.name, stored.state), call);
  const intent = readIntent(stored.notes) ?? {};
  return ledger.inTurn(secret.name, async () => {
    const { facts, seen, version } = await observeRemoval(stored, intent, secret, call);
    if (intent.successor) ledger.record(secret, { predecessor: predecessorIn(stored) });
    const decision = announce(decideRemoval(facts), secret.place, call);
    ledger.record(secret, { isToBeRemoved: false });
    if (decision.do === "handOver" && version) ledger.record(secret, { handedOver: version });
    if (decision.do !== "remove" || !seen) return;
    const { how, pendingHow } = decision;
    const leaves = await removeUnlessNeeded(secret, seen, { how, signer: signerIn(stored.state) }, () =>
      secret.remove(seen, how, { ownership: ownershipIn(readNotes(stored.notes)), pendingHow }),
    );
    if (leaves.length > 0) warn({ is: "kept-for-leaves", leaves }, secret.place, call);
  });
}
