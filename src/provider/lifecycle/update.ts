import { isDeepStrictEqual } from "node:util";
import type { Call } from "../../framework/definitions.js";
import { hasConsumers, saveAdvisory } from "../../managed/advisory.js";
import { isUpToDate, requireCurrent, type Snapshot } from "../../managed/snapshot.js";
import { isSameVersion } from "../../secrets/owned-keys.js";
import { conflict, orForbidden } from "../../stores/errors.js";
import { copyOf } from "../../stores/linked-copy.js";
import { connected, type Session } from "../session.js";
import {
  type Application,
  applicationOf,
  metadataWaits,
  type Result,
  recordSettings,
  resultFor,
  takeOver,
  write,
} from "./apply.js";
import { attributesOf } from "./attributes.js";
import type { ResourceKind } from "./kind.js";
import { refusalError, warn } from "./messages.js";
import { hasDrifted, type Intent, ownershipIn, type PrivateNotes, readIntent, readNotes } from "./notes.js";
import { afterOwnWrites } from "./observe.js";
import { predecessorIn } from "./predecessor.js";
import { recordIfAllowed, settingsOf } from "./recorded-settings.js";
import type { Managed, ManagedConfig } from "./schema.js";

/** An update does what its plan decided, provided that the version in state is still current. */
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
  if (decided === "nothing" || decided === "relabel") return keepVersion(application, stored, decided === "relabel");
  const { kind, config, secret, call } = application;
  const seen = await secret.look({ staged: config.staged, held: stored.state.id });
  const planned = await afterOwnWrites(secret, connected(call), stored.state.id);
  // A resource that turns staging on may find a pending version that it never held, which its own then follows.
  if (!isUpToDate(seen, planned) && !isSameVersion(seen.published?.id, planned)) throw conflict(secret.name, planned);
  if (decided === "relabelCopy") return writeCopy(application, seen, stored);
  return write(application, seen, await kind.newValue(config, secret, predecessorIn(stored)));
}

const keepsImportedValue = ({ isGenerated }: ResourceKind, before: PrivateNotes) =>
  isGenerated ? undefined : (before.imported ?? before.keepsImportedValue);

/** Where metadata belongs to a version, changing it takes a copy of the current one. */
async function writeCopy(application: Application, seen: Snapshot, stored: Managed): Promise<Result> {
  const { kind, config, secret, call } = application;
  const [original, before] = [requireCurrent(seen), readNotes(stored.notes)];
  const { copy, lostSigner } = await copyOf(secret.store, original);
  if (lostSigner) warn({ is: "signer-unlinked", ca: lostSigner }, secret.place, call);
  const records = { recipe: original.records?.recipe };
  const version = await secret.write(seen, copy, { metadata: config.metadata, records, staged: config.staged });
  await recordSettings(application);
  const { computed, notes } = resultFor(application, version);
  const written = hasDrifted(before, stored.state.id) ? before.written : version.id;
  return { computed, notes: { ...notes, written, keepsImportedValue: keepsImportedValue(kind, before) } };
}

/** An update that writes no version brings the metadata and the records up to date, and may hand the version out. */
async function keepVersion(application: Application, stored: Managed, setsMetadata: boolean): Promise<Result> {
  const { kind, config, secret, ownership, call } = application;
  const [prior, before] = [stored.state, readNotes(stored.notes)];
  const look = () => secret.look({ staged: config.staged, held: prior.id });

  if (setsMetadata) await secret.setMetadata(await look(), config.staged, config.metadata ?? {});
  if (before.imported || before.recipe === "missing") {
    const seen = await look();
    if (seen.current && isUpToDate(seen, prior.id)) await takeOver(application, seen, seen.current);
  } else if (secret.owned && before.delivery === "new") {
    // Unless the map's record has the adopted value, a return to the one before it would look as if nothing had happened.
    await orForbidden((await look()).contents.takeOver({ ownership }));
  }
  if (config.staged && (!prior.staged || !isDeepStrictEqual(config.usernames, prior.usernames)))
    await secret.startStaging(config.usernames ?? undefined);
  await recordSettings(application);

  const { deliveries } = connected(call);
  const isStaged = config.staged === true;
  // A placeholder's value is written by someone else, and no update follows that, so its delivery cannot be watched.
  if (prior.id && !kind.isPlaceholder && (before.imported || before.delivery || readIntent(stored.notes)?.resends))
    deliveries.expect(secret, isStaged, { id: prior.id, createdAt: prior.version_created_at ?? "" });
  // No block may be left that would open the version and close it, so sending it again starts with no mark.
  if (before.delivery === "failed")
    await recordIfAllowed(secret, call, saveAdvisory(secret, isStaged, { delivery: undefined }));
  // With two logins, a rollback's copy may be of the published login, and so go to no consumer.
  const isAwaited = before.delivery === "new" && !config.usernames && (await hasConsumers(secret, await look()));
  if (prior.id && isAwaited) await deliveries.markAhead(prior.id, call);

  const isNoLongerDescribed = before.recipe === "described" && !settingsOf(kind, config, ownership.token);
  const notes: PrivateNotes = {
    ...before,
    delivery: undefined,
    due: undefined,
    stage: undefined,
    turn: undefined,
    imported: undefined,
    recipe: before.recipe === "missing" || isNoLongerDescribed ? undefined : before.recipe,
    token: ownership.token,
    keepsImportedValue: keepsImportedValue(kind, before),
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
