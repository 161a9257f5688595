import { DiagnosticError, type Diagnostics } from "../../framework/diagnostics.js";
import { type OwnedKeys, spellImportId } from "../../secrets/owned-keys.js";
import { printable, quoted } from "../../secrets/text.js";
import type { MoveRefusal } from "./decide.js";
import type { Origin } from "./schema.js";

const importInstead = "use a removed block that does not destroy, and an import block";
const staysInState = "The moved value stays in state.";

export const unsupportedOrigin = (type: string, resourceType: string, suitable: string[]) =>
  new DiagnosticError(
    "This resource cannot be moved here",
    `A ${printable(type)} cannot become a ${resourceType}, which can be moved from ${suitable.join(", ")}. ` +
      `For a secret that is in the store already, ${importInstead}.`,
  );

export const unreadableOrigin = (type: string) =>
  new DiagnosticError(
    "The moved resource cannot be read",
    `The state of this ${type} lacks its value or its name. ` +
      "Take the moved block out, and apply once with a current version of its own provider.",
  );

export const unfinishedMove = () =>
  new DiagnosticError(
    "The move is not finished",
    "This resource was moved from another provider, and state may hold the only copy of its value. " +
      "Apply once without destroying, replacing or tainting it. " +
      'To give the value up instead, run "state rm" on the resource.',
  );

export const ignoredArgument = (name: string) =>
  new DiagnosticError(
    "The move needs an ignored argument",
    `ignore_changes hides ${name}, which a moved resource does not have in state yet. ` +
      "Take it out of ignore_changes for one apply.",
    [name],
  );

export const notReadBack = (name: string) =>
  new DiagnosticError(
    "The moved value cannot be read back",
    `${quoted(name)} was written, but the store does not show it. ${staysInState} Apply again.`,
  );

interface Attempt {
  origin: Origin;
  name: string;
  type: string;
  owned: OwnedKeys | undefined;
  /** The store has the secret, or for an owner of keys, it has those keys. */
  exists: boolean;
}

export function moveRefusal(because: MoveRefusal, attempt: Attempt): DiagnosticError {
  const { origin, name, type, owned, exists } = attempt;
  const moved = `the moved ${origin.type}`;
  const importId = quoted(spellImportId(name, owned));
  // Only a resource of the vault provider has a name, and its value is a whole map.
  if (owned && origin.name && exists) {
    return new DiagnosticError(
      "A whole secret cannot be moved into keys",
      `The value of ${moved} is a whole secret, and differs from ${importId}. ` +
        `Nothing was written. ${staysInState} To own just that part as the store has it, ` +
        `replace the moved block: ${importInstead} with the id ${importId}.`,
    );
  }
  switch (because) {
    case "value-differs":
      return new DiagnosticError(
        "The name holds a different value",
        `${importId} exists, and its value is not that of ${moved}. ` +
          `Nothing was written. ${staysInState} Choose another name for it. ` +
          `To keep the stored value and give up the moved one, ${importInstead}.`,
        ["name"],
      );
    case "value-unfit": {
      const fittingType = origin.name ? "json" : "value";
      const whole = owned && origin.name ? ", without key or keys," : "";
      return new DiagnosticError(
        "The moved value does not fit the type",
        `The value of ${moved} cannot be a secret of type ${type}. ` +
          `${staysInState} Move it to a credhub_generic of type "${fittingType}"${whole} instead.`,
      );
    }
    case "value-elsewhere":
      return new DiagnosticError(
        "There is no value to move",
        `The state of ${moved} holds no value, so the resource can only take over ${quoted(origin.name ?? "")} ` +
          "where it is. Set name to that, and check that the provider's store and namespace have that secret.",
        ["name"],
      );
  }
}

export function warnOfCopy(from: string, to: string, report: Diagnostics): void {
  report.warn(
    "The secret is written from state",
    `This store has no ${quoted(to)}, so it gets the value that state holds for ${quoted(from)}, ` +
      "without its history. That value may be out of date. " +
      "Whatever Vault has under the old name stays there, and is no longer managed.",
    ["name"],
  );
}

export function warnOfOutdatedState({ type }: Origin, name: string, report: Diagnostics): void {
  report.warn(
    "The secret is newer than the moved resource",
    `The ${type} knew an earlier version of ${quoted(name)}. ` +
      "The resource takes the current version, and writes nothing.",
  );
}
