import { randomBytes } from "node:crypto";
import type { Applied, Call } from "../../framework/definitions.js";
import { hasConsumers, marksFor, saveAdvisory } from "../../managed/advisory.js";
import { keepingTrust } from "../../managed/ca/changes.js";
import type { ManagedSecret } from "../../managed/secret.js";
import { isRecipe, type NewValue, type Ownership } from "../../managed/slot.js";
import { isUpToDate, requireCurrent, type Snapshot } from "../../managed/snapshot.js";
import { restoreFromTrash } from "../../managed/trash.js";
import { metadataText, type SecretVersion } from "../../secrets/credential.js";
import { timestamp } from "../../secrets/text.js";
import { causeOf, conflict, hasCode, orForbidden, StoreError } from "../../stores/errors.js";
import { connected, type Session, secretAt } from "../session.js";
import { attributesOf } from "./attributes.js";
import { decideCreation, decideTypeClash } from "./decide-creation.js";
import { sameMap } from "./decide-update.js";
import type { CreationFacts } from "./facts.js";
import { placeOf } from "./keys.js";
import type { ResourceKind } from "./kind.js";
import { announce, refusalError, warn } from "./messages.js";
import { type PrivateNotes, recordedOf, unlessDefaultPolicy } from "./notes.js";
import { observeCreation } from "./observe.js";
import { recordIfAllowed, settingsOf } from "./recorded-settings.js";
import type { ManagedConfig, ManagedSchema } from "./schema.js";

// Apply carries a decision out. This file has the creation, which observes the store again because a saved plan may be
// old, and the steps that an update and a move share with it.

export type Result = Applied<ManagedSchema> & { notes: PrivateNotes };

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
  const token = randomBytes(9).toString("base64url");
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
  await recordSettings(application);
  return { computed, notes: { ...notes, written: isOurs ? version.id : null } };
}

/** Tells the store what it must know of a value that the resource did not write. A failure is only a warning. */
export async function takeOver(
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

export async function write(application: Application, seen: Snapshot, value: NewValue): Promise<Result> {
  const { kind, config, secret, ownership, call } = application;
  const metadata = config.metadata ?? seen.current?.metadata ?? null;
  const warnings = call.report.all.length;
  const described = settingsOf(kind, config, ownership.token);
  // A first supplied value has nothing to be rolled back to, so a request to say that it would be repaired is spared.
  const isWorthRecording = seen.current || isRecipe(value) || described?.rotate_interval || described?.renew_before;
  const settings = isWorthRecording ? described : undefined;
  // Metadata outlives the trash, and a new secret does not inherit the consumers of an earlier one.
  const marks = marksFor(secret, config.staged === true, {
    resource: settings,
    ...(!seen.current && { delivery: undefined }),
  });
  const isAwaited = seen.current && (await hasConsumers(secret, seen));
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
  if (!marks && (settings || seen.current)) await recordSettings(application);
  kind.checkWritten?.(config, { value, written, replaced: seen.current }, call.report);
  const { computed, notes } = await finishWithMetadata(application, seen, written);
  if (isAwaited) await connected(call).deliveries.markAhead(written.id, call);
  return { computed, notes: { ...notes, recipe: secret.store.recordRecipe && recipe } };
}

export async function recordSettings({ kind, config, secret, ownership, call }: Application): Promise<void> {
  const settings = settingsOf(kind, config, ownership.token);
  await recordIfAllowed(secret, call, saveAdvisory(secret, config.staged === true, { resource: settings }));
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
export const metadataWaits = ({ kind, config, secret }: Application) =>
  config.metadata !== null && kind.isGenerated && !secret.store.setMetadata;

/** The resource takes this version as its own, so its notes and its rotation interval start afresh. */
export function resultFor(application: Application, version: SecretVersion): Result {
  const { kind, config, secret, ownership, call } = application;
  connected(call).deliveries.expect(secret, config.staged === true, version);
  const notes: PrivateNotes = {
    written: version.id,
    defaultOnDestroy: unlessDefaultPolicy(call.onDestroy),
    token: ownership.token,
    storedMetadata: metadataWaits(application) ? metadataText(version.metadata) : undefined,
  };
  return { computed: attributesOf(kind, version, { ...config, last_generation: null }, call), notes };
}
