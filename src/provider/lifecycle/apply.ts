import type { Applied, Call, Stored } from "../../framework/definitions.js";
import { connected, type Session } from "../session.js";
import { decideCreation, decideTypeClash, shouldRestore } from "./decide-creation.js";
import { decideRemoval } from "./decide-removal.js";
import { executeCreation, executeEndOfStaging, executeRemoval, executeRestore, executeUpdate } from "./execute.js";
import { readIntent } from "./intent.js";
import type { ResourceKind } from "./kind.js";
import { announce, warn } from "./messages.js";
import { observeCreation, observeRemoval } from "./observe.js";
import { planDestroy } from "./plan.js";
import { predecessorIn } from "./predecessor.js";
import { resultFor } from "./result.js";
import type { ManagedConfig, ManagedSchema } from "./schema.js";
import { viewedBy } from "./view.js";

// A creation and a removal observe the store again, because a saved plan may be old. An update executes its plan.

export function create(kind: ResourceKind, config: ManagedConfig, call: Call & Session) {
  const { ledger } = connected(call);
  return ledger.inTurn(config.name, async (): Promise<Applied<ManagedSchema>> => {
    const { handedOver } = ledger.of(config.name);
    try {
      const applied = await takeName(kind, config, call);
      ledger.record(config.name, { isCreated: true });
      return applied;
    } catch (failure) {
      if (!handedOver) throw failure;
      // The old resource has left state. Its version goes back in, tainted, so that the next run replaces it again.
      warn({ is: "replacement-unfinished" }, config.name, call);
      return { ...resultFor(kind, config, handedOver, call), failure };
    } finally {
      ledger.record(config.name, { handedOver: undefined });
    }
  });
}

async function takeName(
  kind: ResourceKind,
  config: ManagedConfig,
  call: Call & Session,
): Promise<Applied<ManagedSchema>> {
  let { facts, version } = await observeCreation(kind, config, call);
  if (shouldRestore(facts)) {
    await executeRestore(config.name, (type) => !decideTypeClash(facts, type), call);
    ({ facts, version } = await observeCreation(kind, config, call));
  }
  const decision = announce(decideCreation(facts), config.name, call);
  return executeCreation(kind, decision, config, version, call);
}

export async function update(
  kind: ResourceKind,
  config: ManagedConfig,
  stored: Stored<ManagedSchema>,
  call: Call & Session,
) {
  const { update: decided, endsStaging } = readIntent(stored.notes) ?? {};
  if (!decided) throw new Error("The host applied an update that it had not planned with known arguments.");
  if (!endsStaging)
    return executeUpdate(kind, decided, config, stored, viewedBy({ ...config, id: stored.state.id }, call));

  const unstaged = await executeEndOfStaging(kind, endsStaging, stored, call);
  const { computed, notes } = await executeUpdate(kind, decided, config, unstaged, call);
  return { computed: { ...unstaged.state, ...computed }, notes };
}

export function destroy(stored: Stored<ManagedSchema>, call: Call & Session): Promise<void> {
  const { name } = stored.state;
  // Hosts before Terraform 1.3 do not ask a provider to plan a destroy.
  const intent = readIntent(stored.notes) ?? readIntent(planDestroy(stored, call).notes) ?? {};
  return connected(call).ledger.inTurn(name, async () => {
    const { facts, version } = await observeRemoval(stored, intent, call);
    if (intent.successor) connected(call).ledger.record(name, { predecessor: predecessorIn(stored) });
    await executeRemoval(announce(decideRemoval(facts), name, call), name, version, call);
  });
}
