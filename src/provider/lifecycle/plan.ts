import type { Call, Plan } from "../../framework/definitions.js";
import type { Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import type { Place } from "../../managed/secret.js";
import { keyNames } from "../../secrets/owned-keys.js";
import { isReservedName, trashNameOf } from "../../secrets/reserved-names.js";
import { requireComplete } from "../discovery/imported-arguments.js";
import { requireValidName } from "../readers/choose.js";
import { connected, type Session, secretAt } from "../session.js";
import { renderCreation, renderUpdate } from "./attributes.js";
import { type Claim, claim } from "./claims.js";
import { decideDestroyPlan, decideSuccession } from "./decide-removal.js";
import { decideUpdate } from "./decide-update.js";
import { destroyPolicyOf } from "./destroy-policy.js";
import { argumentOf, ownedKeysIn, placeOf, unknownKeys } from "./keys.js";
import type { ResourceKind } from "./kind.js";
import { announceRewrite, mayHoldOthersKeys, mayReplaceMap } from "./map-rewrite.js";
import { announce, refusalError } from "./messages.js";
import { readIntent, readNotes, withIntent } from "./notes.js";
import { isSameName, observeSuccession, observeUpdate, policySincePlan } from "./observe.js";
import { predecessorIn } from "./predecessor.js";
import type { Managed, ManagedConfig, ManagedSchema } from "./schema.js";
import { notePlanned, signerIn } from "./signers.js";

// Each plan observes, decides, shows the decision to the user, and hands it to apply as an intent.

const claimPlace = ({ name, owned }: Place, wanted: Claim, call: Session) =>
  claim(name, wanted, call, owned && keyNames(owned));

/**
 * Every plan for a configured resource starts here, so that the rest of the run knows that its name is held. There is
 * no secret to plan with while its name or the provider's settings are unknown.
 */
export function holdSecret(
  kind: ResourceKind,
  config: Pending<ManagedConfig>,
  call: Call & Session,
  { isAgain = false } = {},
) {
  kind.checkPlan?.(config, call);
  if (config.name === unknown || !call.connection) return undefined;
  const { store, ledger } = call.connection;
  requireValidName(config.name, store);
  const secret = secretAt(placeOf(kind, config.name, config), call);
  if (config.staged) requireValidName(trashNameOf(secret.nextName), store, "staged");
  const clash = isAgain || kind.isPlaceholder ? undefined : ledger.holdAlone(secret);
  if (clash) throw refusalError(clash, { name: config.name });
  if (kind.isPlaceholder) ledger.record(secret, { writesNoValue: true });
  claimPlace(secret.place, "isHeld", call);
  const signer = signerIn(config);
  if (signer) claim(signer, "isReadByDataSource", call);
  return secret;
}

/** Only a name that is new to a resource is checked, so that one in state already can still be managed. */
export function requireUnreservedName({ name }: Pending<ManagedConfig>): void {
  if (name !== unknown && isReservedName(name)) throw refusalError({ is: "name-reserved" }, { name });
}

export async function planCreate(
  kind: ResourceKind,
  config: Pending<ManagedConfig>,
  predecessor: unknown,
  call: Call & Session,
): Promise<Plan<ManagedSchema>> {
  const earlier = readIntent(predecessor);
  requireUnreservedName(config);
  // A replacement was planned as an update first.
  const secret = holdSecret(kind, config, call, { isAgain: earlier !== undefined });
  requireComplete(kind, config);
  const refreshed = secret && connected(call).ledger.of(secret);
  // An adopted secret is not generated, so its arguments may describe one that the store could not make.
  if (secret && (!kind.isGenerated || config.on_exists !== "adopt"))
    await kind.checkWrite?.(config, secret, refreshed?.predecessor);

  const owned = ownedKeysIn(kind, config);
  const successor = {
    name: config.name === unknown || owned === unknownKeys ? null : config.name,
    keys: owned && keyNames(owned),
    type: kind.type(config) ?? null,
    adopts: config.on_exists === "adopt",
  };
  if (earlier?.removable && (successor.name === null || !isSameName(successor.name, earlier.removable, call)))
    throw refusalError({ is: "rename-ignored" }, { name: earlier.removable });

  let removal = earlier?.removal;
  const facts = secret && observeSuccession(kind, config, secret, connected(call), earlier !== undefined);
  if (facts && successor.name !== null) {
    const decision = announce(decideSuccession(facts), secret.place, call);
    if (decision.do === "remove") removal = { name: successor.name, how: decision.how };
  }
  if (secret && (config.on_exists === "overwrite" || (facts && mayReplaceMap(facts))))
    await announceRewrite(kind, config, secret, call, !facts || refreshed?.mayHoldOthersKeys !== false);
  if (secret) notePlanned(secret.place, call, { writes: !successor.adopts, isStaged: config.staged });
  // The destroy of a tainted resource gets these notes in place of its own.
  const notes = { token: refreshed?.predecessor?.ownership?.token, ...readNotes(predecessor) };
  return { computed: renderCreation(config), notes: withIntent(notes, { successor, removal }) };
}

export async function planUpdate(
  kind: ResourceKind,
  config: Pending<ManagedConfig>,
  stored: Managed,
  call: Call & Session,
): Promise<Plan<ManagedSchema>> {
  const secret = holdSecret(kind, config, call);
  const [prior, notes] = [stored.state, readNotes(stored.notes)];
  const place = placeOf(kind, prior.name, prior);
  const facts = await observeUpdate(kind, config, stored, call);
  const decision = announce(decideUpdate(facts), place, call, secret?.place);
  notePlanned(place, call, { writes: decision.do === "write" || decision.do === "defer", isStaged: config.staged });

  if (decision.do === "replace") {
    if (decision.removal) claimPlace(place, "isToBeRemoved", call);
    const removal = decision.removal ? { name: prior.name, how: decision.removal } : undefined;
    const changed = facts.change === "name" && facts.keys ? argumentOf(kind) : "name";
    return { replace: [changed], notes: withIntent(notes, { removal }) };
  }

  if (decision.do === "write") requireComplete(kind, config);
  if (secret && (decision.do === "write" || decision.do === "defer")) {
    if (decision.do === "write") await kind.checkWrite?.(config, secret, predecessorIn(stored));
    const mayBeShared = mayHoldOthersKeys(notes, prior.id);
    if (!kind.isGenerated && (decision.do === "write" || mayBeShared))
      await announceRewrite(kind, config, secret, call, mayBeShared);
  }
  const update = decision.do === "defer" ? undefined : decision.do;
  const removable = destroyPolicyOf(prior, call.onDestroy) === "retain" ? undefined : prior.name;
  return {
    computed: renderUpdate(kind, decision, facts, { config, prior, notes }),
    notes: withIntent(notes, { update, removable, endsStaging: decision.endsStaging, resends: decision.resends }),
  };
}

export function planDestroy(kind: ResourceKind, stored: Managed, call: Call & Session): Plan<ManagedSchema> {
  const { name } = stored.state;
  const place = placeOf(kind, name, stored.state);
  const ledger = call.connection?.ledger;
  const run = { isApplying: ledger?.isApplying === true, hasCreated: ledger?.of(place).isCreated === true };
  const policy = run.isApplying ? policySincePlan(stored, call) : destroyPolicyOf(stored.state, call.onDestroy);
  const decision = decideDestroyPlan(policy, run);
  const removal = decision.do === "remove" ? { name, how: decision.how } : undefined;
  notePlanned(place, call, { writes: false });
  if (removal) claimPlace(place, "isToBeRemoved", call);
  announce(decision, place, call);
  return { notes: withIntent(readNotes(stored.notes), { removal }) };
}
