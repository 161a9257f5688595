import type { SecretVersion } from "../../secrets/credential.js";
import { sharedKeys } from "../../secrets/owned-keys.js";
import type { DestroyPolicy } from "./destroy-policy.js";
import type { Uses } from "./facts.js";
import type { Predecessor } from "./predecessor.js";

/** An entry holds what one run has learned of one secret, or of some keys of it. */
interface Entry {
  /** The keys are sorted. An entry without keys stands for the whole secret. */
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

/** All parts of one run's ledger share these. Entries and turns are by name, and entries are then by their keys. */
interface Books {
  entries: Map<string, Map<string, Entry>>;
  turns: Map<string, Promise<unknown>>;
  /** Each version's id leads to the id of the version that an owner of keys wrote over it. */
  merges: Map<string, string>;
}

/**
 * The resources and readers of one provider block learn of each other through the ledger. It lasts for one run, and
 * plan and apply are two runs.
 */
export class Ledger {
  readonly #nameKey: (name: string) => string;
  readonly #books: Books;
  readonly #keys: string[] | undefined;

  /** A run is known to be an apply, and not a plan, once it has created or destroyed anything. */
  get isApplying(): boolean {
    return this.#books.turns.size > 0;
  }

  constructor(
    nameKey: (name: string) => string,
    books: Books = { entries: new Map(), turns: new Map(), merges: new Map() },
    keys?: string[],
  ) {
    this.#nameKey = nameKey;
    this.#books = books;
    this.#keys = keys;
  }

  /** The result shares this ledger's entries, but a name in it stands for just these keys of its secret. */
  within(keys: string[] | undefined): Ledger {
    return new Ledger(this.#nameKey, this.#books, keys?.toSorted());
  }

  get #entryKey(): string {
    return JSON.stringify(this.#keys ?? null);
  }

  #entriesOf(name: string): Map<string, Entry> {
    const entries = this.#books.entries.get(this.#nameKey(name)) ?? new Map<string, Entry>();
    this.#books.entries.set(this.#nameKey(name), entries);
    return entries;
  }

  of(name: string): Readonly<Entry> {
    return this.#entriesOf(name).get(this.#entryKey) ?? {};
  }

  record(name: string, learned: Entry): void {
    this.#entriesOf(name).set(this.#entryKey, { ...this.of(name), ...learned, keys: this.#keys });
  }

  recordMerge(replaced: string, written: string): void {
    this.#books.merges.set(replaced, written);
  }

  /**
   * This run's owners of keys wrote the listed versions, each over the last, starting from `id`. The newest comes
   * first.
   */
  mergesSince(id: string): string[] {
    const written = this.#books.merges.get(id);
    return written === undefined ? [] : [...this.mergesSince(written), written];
  }

  /** The whole secret and any of its keys can be removed separately, so each removal comes with its own uses. */
  removalsOf(name: string): (Uses & Pick<Entry, "keys">)[] {
    const removals = [...this.#entriesOf(name).values()].filter(({ isToBeRemoved }) => isToBeRemoved);
    return removals.map(({ keys }) => ({ ...this.within(keys).usesOf(name), keys }));
  }

  usesOf(name: string): Uses {
    const own = this.#keys;
    const all = [...this.#entriesOf(name).values()];
    const overlapping = own ? all.filter(({ keys }) => keys && sharedKeys(keys, own).length > 0) : all;
    // A map that loses keys can still be read whole, but a resource that writes it whole would put them back.
    const isWrittenWhole = all.some(({ keys, isHeld, writesNoValue }) => !keys && isHeld && !writesNoValue);
    // A full destroy still opens the ephemeral resources that providers depend on, but in runs that refresh nothing.
    const isRefreshed = this.of(name).inState !== undefined;
    return {
      isHeld: isWrittenWhole || overlapping.some(({ isHeld }) => isHeld),
      isRead: overlapping.some((entry) => entry.isReadByDataSource || (entry.isReadByEphemeral && isRefreshed)),
    };
  }

  /** Hosts apply unrelated resources at once, so the creations and removals of one name take turns. */
  inTurn<T>(name: string, work: () => Promise<T>): Promise<T> {
    const { turns } = this.#books;
    const key = this.#nameKey(name);
    const turn = (turns.get(key) ?? Promise.resolve()).then(work, work);
    turns.set(key, turn);
    return turn;
  }
}
