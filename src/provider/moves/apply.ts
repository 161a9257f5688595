import type { Applied, Call } from "../../framework/definitions.js";
import { adoptionOf } from "../lifecycle/decide-creation.js";
import { destroyPolicyOf } from "../lifecycle/destroy-policy.js";
import { executeCreation } from "../lifecycle/execute.js";
import { warn } from "../lifecycle/messages.js";
import type { ManagedConfig, ManagedSchema } from "../lifecycle/schema.js";
import { connected, type Session } from "../session.js";
import { notReadBack } from "./messages.js";
import { type Move, survey } from "./observe.js";

/** A move writes only if the store lacks the value, and then adopts the secret. Any error keeps the value in state. */
export function applyMove(move: Move, config: ManagedConfig, call: Call & Session): Promise<Applied<ManagedSchema>> {
  const { store, ledger } = connected(call);
  const { kind } = move;
  const { name, metadata } = config;

  return ledger.inTurn(name, async () => {
    let { current, credential } = await survey(move, config, store);
    if (!current && credential) {
      const written = await store.write(name, credential, { replaces: null, metadata });
      if (written.followsDeleted && destroyPolicyOf(config, call.onDestroy) === "delete")
        warn({ is: "follows-deleted" }, name, call);
      // State gives up its copy only for one that has been read back.
      ({ current } = await survey(move, config, store));
    }
    if (!current) throw notReadBack(name);

    const matchesArguments = await kind.matches(config, current, store);
    const { notices = [], ...decision } = adoptionOf(kind.isGenerated, matchesArguments);
    if (!matchesArguments) for (const notice of notices) warn(notice, name, call);
    return executeCreation(kind, decision, config, current, call);
  });
}
