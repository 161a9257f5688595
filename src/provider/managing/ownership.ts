import { DiagnosticError } from "../../framework/diagnostics.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { quoted } from "../../secrets/text.js";
import type { ManagedState } from "./schema.js";

export function deletesOnDestroy({ on_destroy, on_exists }: ManagedState): boolean {
  return (on_destroy ?? ((on_exists ?? "fail") === "fail" ? "delete" : "retain")) === "delete";
}

export function alreadyExists(name: string): DiagnosticError {
  return new DiagnosticError(
    "The secret already exists",
    `${quoted(name)} is in the store already, and was left as it is. Import it by its name, or set on_exists to "adopt" or "overwrite". If another resource here holds it, add a moved block instead. To rotate a secret that this resource manages, change rotation_triggers instead of replacing the resource.`,
    ["name"],
  );
}

/** What one run has planned and done with one name. */
interface Dealings {
  planned: Set<"hold" | "delete">;
  /** A resource in state holds it, and would leave it in the store. */
  isRetained?: boolean;
  isBeingApplied?: boolean;
  isClaimed?: boolean;
  deleted?: SecretVersion | null;
  turn?: Promise<unknown>;
}

/** Keeps the resources of one provider block, in one run, from deleting each other's secrets. */
export class Ownership {
  readonly #nameKey: (name: string) => string;
  readonly #dealings = new Map<string, Dealings>();

  constructor(nameKey: (name: string) => string) {
    this.#nameKey = nameKey;
  }

  /** Hosts also plan each half of a replacement while they apply it, but the second only after the first is applied. */
  plan(intent: "hold" | "delete", name: string): void {
    const { planned, isBeingApplied } = this.#of(name);
    if (planned.add(intent).size < 2 || isBeingApplied) return;
    throw new DiagnosticError(
      "One resource would delete the secret of another",
      `This plan deletes ${quoted(name)} for one resource, while another is to hold it. If a resource was renamed, or its index shifted, add a moved block. Otherwise drop the old resource with "state rm", and import the secret into the new one unless it holds it already.`,
    );
  }

  noteRetained(name: string): void {
    this.#of(name).isRetained = true;
  }

  isRetained(name: string): boolean {
    return this.#of(name).isRetained === true;
  }

  /** `create` gets the version that this run has just deleted under that name, if any. */
  claim<T>(name: string, create: (deleted: SecretVersion | null) => Promise<T>): Promise<T> {
    return this.#inTurn(name, async (dealings) => {
      const created = await create(dealings.deleted ?? null);
      dealings.isClaimed = true;
      return created;
    });
  }

  /**
   * Returns false, having done nothing, if the secret was claimed. Under create_before_destroy the old resource is
   * destroyed last, with its old settings, and would otherwise delete the secret that the new one holds.
   */
  release(name: string, remove: () => Promise<SecretVersion | null>): Promise<boolean> {
    return this.#inTurn(name, async (dealings) => {
      if (dealings.isClaimed) return false;
      dealings.deleted = await remove();
      return true;
    });
  }

  #of(name: string): Dealings {
    const key = this.#nameKey(name);
    const dealings = this.#dealings.get(key) ?? { planned: new Set() };
    this.#dealings.set(key, dealings);
    return dealings;
  }

  #inTurn<T>(name: string, work: (dealings: Dealings) => Promise<T>): Promise<T> {
    const dealings = this.#of(name);
    const start = () => work(dealings);
    const turn = (dealings.turn ?? Promise.resolve()).then(start, start);
    Object.assign(dealings, { turn, isBeingApplied: true });
    return turn;
  }
}
