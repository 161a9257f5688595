import type { SecretVersion } from "../../secrets/credential.js";
import type { DestroyPolicy } from "./destroy-policy.js";
import type { Uses } from "./facts.js";
import type { Predecessor } from "./predecessor.js";

/** What one run has learned of one name. */
interface Entry {
  /** A resource in state that was refreshed under this name. */
  inState?: {
    resourceType: string;
    policy: DestroyPolicy;
    storedType: string;
    isMidRotation: boolean;
    hasStagedVersion: boolean;
  };
  /** A resource in the configuration has this name. */
  isHeld?: boolean;
  isReadByDataSource?: boolean;
  isReadByEphemeral?: boolean;
  isToBeRemoved?: boolean;
  isCreated?: boolean;
  /** The version that the first half of a replacement left for the second. */
  handedOver?: SecretVersion | undefined;
  /** What a replacement under this name models its value on. */
  predecessor?: Predecessor;
}

/** What the resources and readers of one provider block, in one run, know of each other. Plan and apply are two runs. */
export class Ledger {
  readonly #nameKey: (name: string) => string;
  readonly #entries = new Map<string, Entry>();
  readonly #turns = new Map<string, Promise<unknown>>();

  /** Whether anything has been created or destroyed yet, which tells an apply from a plan. */
  get isApplying(): boolean {
    return this.#turns.size > 0;
  }

  constructor(nameKey: (name: string) => string) {
    this.#nameKey = nameKey;
  }

  of(name: string): Readonly<Entry> {
    return this.#entries.get(this.#nameKey(name)) ?? {};
  }

  record(name: string, learned: Entry): void {
    this.#entries.set(this.#nameKey(name), { ...this.of(name), ...learned });
  }

  usesOf(name: string): Uses {
    const { inState, isHeld = false, isReadByDataSource = false, isReadByEphemeral = false } = this.of(name);
    // A full destroy still opens the ephemeral resources that providers depend on, but in runs that refresh nothing.
    return { isHeld, isRead: isReadByDataSource || (isReadByEphemeral && inState !== undefined) };
  }

  /** Hosts apply unrelated resources at once, so the creations and removals of one name take turns. */
  inTurn<T>(name: string, work: () => Promise<T>): Promise<T> {
    const key = this.#nameKey(name);
    const turn = (this.#turns.get(key) ?? Promise.resolve()).then(work, work);
    this.#turns.set(key, turn);
    return turn;
  }
}
