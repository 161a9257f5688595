import { DiagnosticError } from "../../framework/diagnostics.js";
import { quoted } from "../../secrets/text.js";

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
  readonly #turns = new Map<string, Promise<unknown>>();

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
