import type { Call, Plan, Stored } from "../../framework/definitions.js";
import type { Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { keyNames, type OwnedKeys, sharedKeys } from "../../secrets/owned-keys.js";
import { decideUpdate } from "../lifecycle/decide-update.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import { announce } from "../lifecycle/messages.js";
import { isSameName, observeRename } from "../lifecycle/observe.js";
import { checkAndHoldName, planReplacement } from "../lifecycle/plan.js";
import type { ManagedConfig, ManagedSchema } from "../lifecycle/schema.js";
import type { Session } from "../session.js";
import { argumentOf } from "./arguments.js";
import { keysOverlap } from "./messages.js";
import { seeingKeys } from "./view.js";

/** A change of keys is planned as a rename, because keys are to a map what a name is to a store. */
export async function planOtherKeys(
  kind: ResourceKind,
  { had, wants }: { had: OwnedKeys | undefined; wants: OwnedKeys | undefined },
  config: Pending<ManagedConfig>,
  stored: Stored<ManagedSchema>,
  call: Call & Session,
): Promise<Plan<ManagedSchema>> {
  const { name } = stored.state;
  const isApart = had && wants && sharedKeys(keyNames(had), keyNames(wants)).length === 0;
  if (!isApart && config.name !== unknown && isSameName(config.name, name, call))
    throw keysOverlap(name, wants, argumentOf(kind));

  const [before, after] = [seeingKeys(had, call), seeingKeys(wants, call)];
  checkAndHoldName(kind, config, after);
  const decision = decideUpdate(await observeRename(kind, config, stored, after));
  const isAboutTarget = decision.do === "refuse" && decision.about !== undefined;
  announce(decision, name, isAboutTarget ? after : before);
  const removal = decision.do === "replace" ? decision.removal : null;
  return { ...planReplacement(removal, stored, before), replace: [argumentOf(kind)] };
}
