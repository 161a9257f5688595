import { DiagnosticError } from "../../framework/diagnostics.js";
import { quoted } from "../../secrets/text.js";
import type { ManagedState } from "./schema.js";

export function deletesOnDestroy({ on_destroy, on_exists }: ManagedState): boolean {
  return (on_destroy ?? ((on_exists ?? "fail") === "fail" ? "delete" : "retain")) === "delete";
}

export function alreadyExists(name: string): DiagnosticError {
  return new DiagnosticError(
    "The secret already exists",
    `${quoted(name)} is in the store already, and was left as it is. Import it by its name, or set on_exists to "adopt" or "overwrite". To rotate a secret that this resource manages, change rotation_triggers instead of replacing the resource.`,
    ["name"],
  );
}

/**
 * Remembers which secrets a resource took on in this run. Under create_before_destroy the old resource is
 * destroyed afterwards, with its old settings, and would otherwise delete the secret that the new one holds.
 */
export class Ownership {
  readonly #claimed = new Set<string>();
  readonly #events = new Map<string, Set<string>>();
  readonly #turns = new Map<string, Promise<unknown>>();

  /**
   * A resource that is relabelled without a moved block would have its secret deleted and made anew. Hosts also
   * plan both halves of a replacement while they apply it, but only the first plan comes after a refresh.
   */
  note(event: "refresh" | "take" | "delete", key: string, name: string): void {
    const events = this.#events.get(key) ?? new Set();
    this.#events.set(key, events.add(event));
    if (events.size < 3) return;
    throw new DiagnosticError(
      "One resource would delete the secret of another",
      `This plan destroys a resource that holds ${quoted(name)}, and adds another for the same name. If you renamed the resource, add a moved block. To start afresh, destroy the old one in a run of its own.`,
    );
  }

  claim<T>(key: string, create: () => Promise<T>): Promise<T> {
    return this.#inTurn(key, async () => {
      const created = await create();
      this.#claimed.add(key);
      return created;
    });
  }

  /** Returns false, having done nothing, if the secret was claimed. */
  release(key: string, remove: () => Promise<void>): Promise<boolean> {
    return this.#inTurn(key, async () => {
      if (this.#claimed.has(key)) return false;
      await remove();
      return true;
    });
  }

  #inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
    const turn = (this.#turns.get(key) ?? Promise.resolve()).then(work, work);
    this.#turns.set(key, turn);
    return turn;
  }
}
