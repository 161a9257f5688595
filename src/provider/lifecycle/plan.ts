import type { Call, Plan, Stored } from "../../framework/definitions.js";
import type { Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { keyNames } from "../../secrets/owned-keys.js";
import { isReservedName, nextNameOf } from "../../secrets/reserved-names.js";
import { requireComplete } from "../discovery/imported-arguments.js";
import { requireValidName } from "../readers/choose.js";
import type { Session } from "../session.js";
import { claim } from "./claims.js";
import { decideDestroyPlan, decideSuccession } from "./decide-removal.js";
import { decideStaging } from "./decide-staging.js";
import { decideSigning, decideUpdate } from "./decide-update.js";
import { destroyPolicyOf, type RemovalMethod } from "./destroy-policy.js";
import { readIntent, withIntent } from "./intent.js";
import type { ResourceKind } from "./kind.js";
import { announceRewrite, mayHoldOthersKeys, mayReplaceMap } from "./map-rewrite.js";
import { announce, refusalError, warn } from "./messages.js";
import { readNotes } from "./notes.js";
import { isSameName, observeSigning, observeSuccession, observeUpdate, policySincePlan } from "./observe.js";
import { predecessorIn } from "./predecessor.js";
import { renderCreation, renderStaging, renderUpdate } from "./render.js";
import type { ManagedConfig, ManagedSchema } from "./schema.js";

// Each plan observes, decides, shows the decision to the user, and hands it to apply as an intent.

/** Every plan for a configured resource starts here, so that the rest of the run knows that its name is held. */
export function checkAndHoldName(kind: ResourceKind, config: Pending<ManagedConfig>, call: Call & Session): void {
  kind.checkPlan?.(config, call);
  if (config.name === unknown || !call.connection) return;
  requireValidName(config.name, call.connection.store);
  if (config.staged) requireValidName(nextNameOf(config.name), call.connection.store, "staged");
  claim(config.name, "isHeld", call);
}

/** Only a name that is new to a resource is checked, so that one in state already can still be managed. */
export function requireUnreservedName({ name }: Pending<ManagedConfig>): void {
  if (name !== unknown && isReservedName(name)) throw refusalError({ is: "name-reserved" }, name);
}

export async function planCreate(
  kind: ResourceKind,
  config: Pending<ManagedConfig>,
  predecessor: unknown,
  call: Call & Session,
): Promise<Plan<ManagedSchema>> {
  requireUnreservedName(config);
  checkAndHoldName(kind, config, call);
  requireComplete(kind, config);
  const refreshed = config.name === unknown ? undefined : call.connection?.ledger.of(config.name);
  // An adopted secret is not generated, so its arguments may describe one that the store could not make.
  if (!kind.isGenerated || config.on_exists !== "adopt") await kind.checkWrite?.(config, call, refreshed?.predecessor);
  const keys = call.ownedKeys && keyNames(call.ownedKeys);
  // An empty list stands for keys that are not known yet.
  const areKeysUnknown = keys?.length === 0;
  const successor = {
    name: config.name === unknown || areKeysUnknown ? null : config.name,
    keys,
    type: kind.type(config) ?? null,
    adopts: config.on_exists === "adopt",
  };
  const earlier = readIntent(predecessor);
  if (earlier?.removable && (successor.name === null || !isSameName(successor.name, earlier.removable, call)))
    throw refusalError({ is: "rename-ignored" }, earlier.removable);

  let removal = earlier?.removal;
  const facts = observeSuccession(kind, config, earlier !== undefined, call);
  if (facts && successor.name !== null) {
    const decision = announce(decideSuccession(facts), successor.name, call);
    if (decision.do === "remove") removal = { name: successor.name, how: decision.how };
    if (!successor.adopts)
      announce(decideSigning(await observeSigning(successor.name, facts.storedType, call)), successor.name, call);
  }
  if (config.on_exists === "overwrite" || (facts && mayReplaceMap(facts))) {
    const isAllOurs = facts !== undefined && refreshed?.mayHoldOthersKeys === false;
    await announceRewrite(kind, config, call, !isAllOurs);
  }
  return { computed: renderCreation(config), notes: withIntent(readNotes(predecessor), { successor, removal }) };
}

export async function planUpdate(
  kind: ResourceKind,
  config: Pending<ManagedConfig>,
  stored: Stored<ManagedSchema>,
  call: Call & Session,
): Promise<Plan<ManagedSchema>> {
  checkAndHoldName(kind, config, call);
  const [prior, notes] = [stored.state, readNotes(stored.notes)];
  const facts = await observeUpdate(kind, config, stored, call);
  const decision = announce(decideUpdate(facts), prior.name, call);
  if (decision.do === "write") {
    requireComplete(kind, config);
    await kind.checkWrite?.(config, call, predecessorIn(stored));
  }

  if (decision.do === "replace") return planReplacement(decision.removal, stored, call);
  const mayBeShared = mayHoldOthersKeys(notes, prior.id);
  const mayDropKeys = decision.do === "write" || (decision.do === "defer" && mayBeShared);
  if (mayDropKeys && !kind.isGenerated) await announceRewrite(kind, config, call, mayBeShared);
  if (decision.do === "write" || decision.do === "defer")
    announce(decideSigning(await observeSigning(prior.name, prior.type, call)), prior.name, call);
  const { notices = [], ...staging } = decideStaging(facts, decision);
  for (const notice of notices) warn(notice, prior.name, call);
  const update = decision.do === "defer" ? undefined : decision.do;
  const removable = destroyPolicyOf(prior, call.onDestroy) === "retain" ? undefined : prior.name;
  return {
    computed: { ...renderStaging(staging, prior), ...renderUpdate(kind, decision, facts, { config, prior, notes }) },
    notes: withIntent(notes, { update, removable, endsStaging: staging.endsStaging }),
  };
}

export function planReplacement(
  how: RemovalMethod | null,
  { state, notes }: Stored<ManagedSchema>,
  call: Call & Session,
): Plan<ManagedSchema> {
  if (how) claim(state.name, "isToBeRemoved", call);
  const removal = how ? { name: state.name, how } : undefined;
  return { replace: ["name"], notes: withIntent(readNotes(notes), { removal }) };
}

export function planDestroy(stored: Stored<ManagedSchema>, call: Call & Session): Plan<ManagedSchema> {
  const { name } = stored.state;
  const isCreated = call.connection?.ledger.of(name).isCreated === true;
  const policy = call.connection?.ledger.isApplying
    ? policySincePlan(stored, call)
    : destroyPolicyOf(stored.state, call.onDestroy);
  const decision = decideDestroyPlan(policy, isCreated);
  const removal = decision.do === "remove" ? { name, how: decision.how } : undefined;
  if (removal) claim(name, "isToBeRemoved", call);
  announce(decision, name, call);
  return { notes: withIntent(readNotes(stored.notes), { removal }) };
}
