import type { Credential, SecretVersion } from "../../secrets/credential.js";
import { findEarlierVersion } from "../../stores/earlier-versions.js";
import { orForbidden, orMissing } from "../../stores/errors.js";
import type { Store } from "../../stores/store.js";
import { decideTypeClash } from "../lifecycle/decide-creation.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import { refusalError } from "../lifecycle/messages.js";
import type { ManagedConfig } from "../lifecycle/schema.js";
import { decideMove, type MoveDecision, type MoveFacts } from "./decide.js";
import { moveRefusal } from "./messages.js";
import { carriesValue, spellingsOf } from "./origins.js";
import type { Origin } from "./schema.js";

/** A move lasts from the host's call for the `moved` block until the resource's first apply. */
export interface Move {
  kind: ResourceKind;
  origin: Origin;
}

/** These arguments say where a moved value goes, and as what. */
export type Destination = Pick<ManagedConfig, "name"> & { username?: string };

export interface Surveyed {
  decision: Exclude<MoveDecision, { do: "refuse" }>;
  /** The current version is that of the configured name, and not of the origin's. */
  current: SecretVersion | null;
  /** The moved value is spelt as it is to be written or, if the secret exists, as its current version has it. */
  credential: Credential | undefined;
}

/** A plan and its apply both read the store and decide, since a saved plan may be old. A refusal is thrown. */
export async function survey({ kind, origin }: Move, destination: Destination, store: Store): Promise<Surveyed> {
  const { name, username } = destination;
  const { nameKey, hasValue, fixesType } = store.rules;
  const type = kind.type(destination) ?? "json";
  const spellings = spellingsOf(origin, { type, username });
  const spellingIn = (version: SecretVersion) => spellings.find((spelling) => hasValue(version, spelling));
  const keepsName = origin.name !== null && nameKey(origin.name) === nameKey(name);

  const current = await orMissing(store.read(name));
  const held = current ? spellingIn(current) : undefined;

  async function whereHeld(): Promise<"currently" | "earlier" | "nowhere"> {
    if (held) return "currently";
    if (!keepsName || spellings.length === 0) return "nowhere";
    // The moved resource owned this secret, so its state may simply be behind, which the history would prove.
    const earlier = await orForbidden(findEarlierVersion(store, name, (version) => spellingIn(version) !== undefined));
    return earlier ? "earlier" : "nowhere";
  }

  const fitness = spellings.length > 0 ? "fit" : "unfit";
  const facts: MoveFacts = {
    value: carriesValue(origin) ? fitness : "none",
    keepsName,
    existing: current && { holdsValue: await whereHeld() },
  };

  const decision = decideMove(facts);
  if (decision.do === "refuse")
    throw moveRefusal(decision.because, { origin, name, type, owned: store.owned, exists: current !== null });
  const taking = { onExists: "adopt", type, isGenerated: kind.isGenerated, storeFixesType: fixesType } as const;
  const clash = current && decideTypeClash(taking, current.type);
  if (clash) throw refusalError(clash.because, name);
  return { decision, current, credential: current ? held : spellings[0] };
}
