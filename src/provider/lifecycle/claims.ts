import type { Session } from "../session.js";
import { decideClash } from "./decide-removal.js";
import { refusalError } from "./messages.js";

export type Claim = "isHeld" | "isReadByDataSource" | "isReadByEphemeral" | "isToBeRemoved";

/** Records what a block wants of a name. Hosts plan blocks in any order, so whichever completes a clash reports it. */
export function claim(name: string, wanted: Claim, { connection }: Session): void {
  if (!connection) return;
  const { ledger } = connection;
  ledger.record(name, { [wanted]: true });
  const clash = ledger.of(name).isToBeRemoved && decideClash(ledger.usesOf(name));
  if (clash) throw refusalError(clash.because, name);
}
