import type { Place } from "../../managed/secret.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { keyNames, sharedKeys } from "../../secrets/owned-keys.js";
import { Queue } from "../../secrets/queue.js";
import type { Refusal } from "./decision.js";
import type { DestroyPolicy } from "./destroy-policy.js";
import type { Uses } from "./facts.js";
import type { Predecessor } from "./predecessor.js";

/** An entry holds what one run has learned of one secret, or of some keys of it. */
interface Entry {
  /** An entry without keys stands for the whole secret. */
  keys?: string[] | undefined;
  /** A resource in state was refreshed under this name, and recorded these facts. */
  inState?: {
    resourceType: string;
    policy: DestroyPolicy;
    storedType: string;
    isMidRotation: boolean;
    hasStagedVersion: boolean;
  };
  /** That resource did not write all of the current version itself. */
  mayHoldOthersKeys?: boolean;
  /** A resource in the configuration has this name. */
  isHeld?: boolean;
  /** That resource is a placeholder, which neither writes nor needs any key. */
  writesNoValue?: boolean;
  isReadByDataSource?: boolean;
  isReadByEphemeral?: boolean;
  isToBeRemoved?: boolean;
  isCreated?: boolean;
  /** The first half of a replacement left this version for the second. */
  handedOver?: SecretVersion | undefined;
  /** A replacement under this name models its value on this predecessor. */
  predecessor?: Predecessor;
}

/** A block stands for a whole secret, for the keys that it owns, or for those that it reads. */
type Subject = Place & { keys?: string[] | undefined };

const keysOf = ({ owned, keys }: Subject) => (owned ? keyNames(owned) : keys?.toSorted());

/**
 * The resources and readers of one provider block learn of each other through the ledger. It lasts for one run, and
 * plan and apply are two runs.
 */
export class Ledger {
  /** Entries are by name, and then by their keys. */
  readonly #entries = new Map<string, Map<string, Entry>>();
  /** For each secret, the keys of every resource that has been planned. Undefined stands for the whole secret. */
  readonly #holders = new Map<string, (string[] | undefined)[]>();
  /** Each version's id leads to the id of the version that an owner of keys wrote over it. */
  readonly #merges = new Map<string, string>();
  readonly #queue = new Queue();
  /** A run is known to be an apply, and not a plan, once it has changed anything. */
  isApplying = false;

  constructor(readonly nameKey: (name: string) => string) {}

  #entriesOf(name: string): Map<string, Entry> {
    const entries = this.#entries.get(this.nameKey(name)) ?? new Map<string, Entry>();
    this.#entries.set(this.nameKey(name), entries);
    return entries;
  }

  of(subject: Subject): Readonly<Entry> {
    return this.#entriesOf(subject.name).get(JSON.stringify(keysOf(subject) ?? null)) ?? {};
  }

  record(subject: Subject, learned: Entry): void {
    const keys = keysOf(subject);
    this.#entriesOf(subject.name).set(JSON.stringify(keys ?? null), { ...this.of(subject), ...learned, keys });
  }

  /** Two resources of one run may not write the same key. Call this once for each, or it would clash with itself. */
  holdAlone(place: Place): Refusal | undefined {
    const [keys, others] = [keysOf(place), this.#holders.get(this.nameKey(place.name)) ?? []];
    this.#holders.set(this.nameKey(place.name), [...others, keys]);
    for (const other of others) {
      // The holder of a whole secret contests every key of the other resource.
      const contested = keys && other ? sharedKeys(keys, other) : (keys ?? other ?? []);
      if (contested.length > 0) return { is: "held-twice", keys: contested, isWhole: !keys || !other };
    }
    return undefined;
  }

  recordMerge(replaced: string, written: string): void {
    this.#merges.set(replaced, written);
  }

  /** This run's owners of keys wrote these versions, each over the last, starting from `id`. The newest comes first. */
  mergesSince(id: string): string[] {
    const written = this.#merges.get(id);
    return written === undefined ? [] : [...this.mergesSince(written), written];
  }

  /** The whole secret and any of its keys can be removed separately, so each removal comes with its own uses. */
  removalsOf(name: string): (Uses & Pick<Entry, "keys">)[] {
    const removals = [...this.#entriesOf(name).values()].filter(({ isToBeRemoved }) => isToBeRemoved);
    return removals.map(({ keys }) => ({ ...this.usesOf({ name, keys }), keys }));
  }

  usesOf(subject: Subject): Uses {
    const own = keysOf(subject);
    const all = [...this.#entriesOf(subject.name).values()];
    const overlapping = own ? all.filter(({ keys }) => keys && sharedKeys(keys, own).length > 0) : all;
    // A map that loses keys can still be read whole, but a resource that writes it whole would put them back.
    const isWrittenWhole = all.some(({ keys, isHeld, writesNoValue }) => !keys && isHeld && !writesNoValue);
    // A full destroy still opens the ephemeral resources that providers depend on, but in runs that refresh nothing.
    const isRefreshed = this.of(subject).inState !== undefined;
    return {
      isHeld: isWrittenWhole || overlapping.some(({ isHeld }) => isHeld),
      isRead: overlapping.some((entry) => entry.isReadByDataSource || (entry.isReadByEphemeral && isRefreshed)),
    };
  }

  /** Hosts apply unrelated resources at once, so the changes to one name take turns. */
  inTurn<T>(name: string, work: () => Promise<T>): Promise<T> {
    this.isApplying = true;
    return this.#queue.run(work, this.nameKey(name));
  }
}
