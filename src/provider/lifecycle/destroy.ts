import type { Call } from "../../framework/definitions.js";
import { removeUnlessNeeded } from "../../managed/ca/changes.js";
import { connected, type Session, secretAt } from "../session.js";
import { decideRemoval } from "./decide-removal.js";
import { placeOf } from "./keys.js";
import type { ResourceKind } from "./kind.js";
import { announce, warn } from "./messages.js";
import { ownershipIn, readIntent, readNotes } from "./notes.js";
import { observeRemoval } from "./observe.js";
import { predecessorIn } from "./predecessor.js";
import { withdrawSettings } from "./recorded-settings.js";
import type { Managed } from "./schema.js";
import { signerIn } from "./signers.js";

/** A destroy observes the store and decides again, because a saved plan may be old. */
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
    const staysManaged = facts.successor || facts.isHeld || facts.isTakenOver;
    if (decision.do === "nothing" && !staysManaged) await withdrawSettings(secret, stored, call);
    if (decision.do !== "remove" || !seen) return;
    const { how, pendingHow } = decision;
    const leaves = await removeUnlessNeeded(secret, seen, { how, signer: signerIn(stored.state) }, () =>
      secret.remove(seen, how, { ownership: ownershipIn(readNotes(stored.notes)), pendingHow }),
    );
    if (leaves.length > 0) warn({ is: "kept-for-leaves", leaves }, secret.place, call);
  });
}
