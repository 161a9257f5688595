import type { Session } from "../session.js";
import { decideClash } from "./decide-removal.js";
import { refusalError } from "./messages.js";

export type Claim = "isHeld" | "isReadByDataSource" | "isReadByEphemeral" | "isToBeRemoved";

/**
 * A block claims a name, or only the `keys` that it has or reads there. Hosts plan blocks in any order, so a clash with
 * a removal is thrown by whichever claim comes second.
 */
export function claim(name: string, wanted: Claim, { connection }: Session, keys?: string[]): void {
  if (!connection) return;
  connection.ledger.record({ name, keys }, { [wanted]: true });
  for (const removal of connection.ledger.removalsOf(name)) {
    const clash = decideClash(removal);
    if (clash) throw refusalError(clash.because, { name: removal.keys ? `${name}#${removal.keys.join(",")}` : name });
  }
}
