import { roleOf } from "./old-blocks.js";
import type { Redactor } from "./redactor.js";
import type { Instance } from "./state.js";

/** A remark is printed as a line of the report, so it must hold no secret. */
export interface Remark {
  address: string;
  text: string;
}

/** A link belongs to one block, and makes `other` stay whenever that block stays. */
interface Link {
  other: Instance;
  /** In the report, this text follows the address of the block that stays first. */
  because: string;
}

interface Finding {
  instance: Instance;
  text: string;
}

/**
 * The findings decide which old blocks stay. A block is deleted whole or not at all, so one instance decides for all of
 * them. A block that stays also keeps whatever it is computed from, since a rewritten reference could rewrite its
 * secret.
 */
export class Findings {
  readonly #faults: Finding[] = [];
  readonly #lastResorts: Finding[] = [];
  readonly #notes: Finding[] = [];
  readonly #links = new Map<string, Map<string, Link>>();
  readonly #redactor: Redactor;

  constructor(old: Instance[], redactor: Redactor) {
    this.#redactor = redactor;
    const blocks = new Map(old.map((instance) => [instance.block, instance]));
    for (const instance of old.filter((candidate) => roleOf(candidate) !== "reader"))
      for (const other of instance.dependencies.flatMap((block) => blocks.get(block) ?? []))
        this.#link(instance, other, "stays, and refers to it.");

    // State does not record a module's source, so blocks of the same type and name in two modules may be one block of
    // source. Deleting it for the one module would destroy the other's secret, so both stay or both are replaced.
    const firstOfName = new Map<string, Instance>();
    for (const instance of [...blocks.values()].filter(({ modules }) => modules.length > 0)) {
      const name = `${instance.type}.${instance.name}`;
      const first = firstOfName.get(name) ?? instance;
      firstOfName.set(name, first);
      this.tie(first, instance, "stays, and may be the same block in another call of the same module.");
    }
  }

  /** The instance's whole block stays. `text` says why, and what to do next. */
  leave(instance: Instance, text: string): void {
    this.#faults.push({ instance, text });
  }

  /**
   * The block stays, as with `leave`. This reason may be a mere result of another block's fault, so the report gives it
   * only if the block has no other reason to stay.
   */
  leaveOtherwise(instance: Instance, text: string): void {
    this.#lastResorts.push({ instance, text });
  }

  /** Tied blocks either both stay or are both replaced. */
  tie(one: Instance, other: Instance, because = "stays, and the two make up one secret."): void {
    this.#link(one, other, because);
    this.#link(other, one, because);
  }

  /** A note says what will differ once the block is replaced, so it is dropped if the block stays. */
  note(instance: Instance, text: string): void {
    this.#notes.push({ instance, text });
  }

  conclude() {
    const staying = new Set<string>();
    const left: Remark[] = [];
    const spread = (findings: Finding[]) => {
      for (const { instance, text } of findings) left.push({ address: this.#redactor.address(instance), text });
      const causes = [...new Map(findings.map(({ instance }) => [instance.block, instance])).values()];
      for (const { block } of causes) staying.add(block);
      const queue = causes.map((cause) => ({ instance: cause, cause }));
      // The loop also visits what is added while it runs.
      for (const { instance, cause } of queue) {
        for (const { other, because } of this.#links.get(instance.block)?.values() ?? []) {
          if (staying.has(other.block)) continue;
          staying.add(other.block);
          queue.push({ instance: other, cause });
          const text = `${this.#redactor.block(instance)} ${because} Start with ${this.#redactor.block(cause)}.`;
          left.push({ address: this.#redactor.block(other), text });
        }
      }
    };
    spread(this.#faults);
    const unexplained = () => this.#lastResorts.filter(({ instance }) => !staying.has(instance.block));
    // A certificate keeps its key, so advice on the key alone would not help.
    spread(unexplained().filter(({ instance }) => roleOf(instance) === "certificate"));
    spread(unexplained());

    const notes = this.#notes
      .filter(({ instance }) => !staying.has(instance.block))
      .map(({ instance, text }) => ({ address: this.#redactor.block(instance), text }));
    return { staying, left: distinct(left), notes: distinct(notes) };
  }

  #link(instance: Instance, other: Instance, because: string): void {
    const links = this.#links.get(instance.block) ?? new Map<string, Link>();
    this.#links.set(instance.block, links);
    if (!links.has(other.block)) links.set(other.block, { other, because });
  }
}

export const distinct = (remarks: Remark[]) => [
  ...new Map(remarks.map((remark) => [`${remark.address} ${remark.text}`, remark])).values(),
];
