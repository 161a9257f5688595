import type { Call } from "../../framework/definitions.js";
import { keyNames, type OwnedKeys } from "../../secrets/owned-keys.js";
import { withOwnedKeys } from "../../stores/owned-keys/view.js";
import { recordingWrites } from "../lifecycle/own-writes.js";
import { createConnection, type Session } from "../session.js";
import { warnOfCaveat } from "./messages.js";

/** An owner of keys sees those keys alone, in every secret that it reads and in every claim that it makes. */
export function seeingKeys(owned: OwnedKeys | undefined, call: Call & Session): Call & Session {
  const whole = call.connection;
  if (!owned) return call;
  if (!whole) return { ...call, ownedKeys: owned };
  const warn = (caveat: string) => warnOfCaveat(caveat, call.report);
  // All owners of a map share one read of it for refresh and plan.
  const { read } = withOwnedKeys({ ...whole.store, read: whole.readOnce }, owned);
  const connection = {
    ...createConnection(withOwnedKeys(recordingWrites(whole), owned, warn), whole.fingerprint),
    ledger: whole.ledger.within(keyNames(owned)),
    readOnce: read,
    whole,
  };
  return { ...call, ownedKeys: owned, connection };
}
