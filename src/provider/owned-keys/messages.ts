import { DiagnosticError, type Diagnostics } from "../../framework/diagnostics.js";
import { describeKeys, keyNames, type OwnedKeys, spellImportId } from "../../secrets/owned-keys.js";
import { quoted } from "../../secrets/text.js";
import { commandFor } from "../../stores/trash/errors.js";
import type { RemovalMethod } from "../lifecycle/destroy-policy.js";
import type { Message } from "../lifecycle/message.js";

export const heldTwice = (name: string, keys: string[], isWhole: boolean) =>
  new DiagnosticError(
    "Two resources claim one key",
    isWhole
      ? `One resource owns ${describeKeys(keys)} of ${quoted(name)}, ` +
          "and another owns the whole secret, so each would undo the other. Give that one key or keys too."
      : `Two resources own ${describeKeys(keys)} of ${quoted(name)}, so each would undo the other. ` +
          "Give them different keys.",
  );

export const keysUnknown = (name: string, argument: string) =>
  new DiagnosticError(
    "The owned keys are not known yet",
    `Planning a replacement would remove keys of ${quoted(name)}, even if they turn out the same. ` +
      `Apply what ${argument} depends on first, with -target.`,
    [argument],
  );

export const keysOverlap = (name: string, wanted: OwnedKeys | undefined, argument: string) =>
  new DiagnosticError(
    "The owned keys cannot change like this",
    `A replacement would remove values of ${quoted(name)} that the resource is to go on owning. ` +
      `To keep them, drop the resource with "state rm". Then import ${quoted(spellImportId(name, wanted))}, ` +
      'or apply once with on_exists = "overwrite" for a new value.',
    [argument],
  );

export const keysIncomplete = (name: string, missing: string[]) =>
  new DiagnosticError(
    "The secret has only some of the keys",
    `${quoted(name)} lacks ${describeKeys(missing)}, so there is no whole value to take over. ` +
      'Check the spelling, or set on_exists = "overwrite" to write all of the resource\'s keys.',
  );

export const invalidImportId = (id: string, form: string) =>
  new DiagnosticError(
    "Invalid import id",
    `No secret is named ${quoted(id)}, and it does not name keys for this resource. Write NAME, or NAME#${form}.`,
  );

export function warnOfMissingKeys(name: string, missing: string[], report: Diagnostics): void {
  report.warn(
    "An owned key is gone",
    `Someone removed ${describeKeys(missing)} from ${quoted(name)}, so the rest cannot be delivered. ` +
      "Put it back, or change rotation_triggers to write a new value.",
  );
}

export function warnOfCaveat(caveat: string, report: Diagnostics): void {
  report.warn("The keys are in place, but a step was left undone", caveat);
}

/** A removal of keys has its own warning, because it leaves the secret and its history in place. */
export function describeKeysRemoval(name: string, owned: OwnedKeys, how: RemovalMethod): Message {
  const subject = `${quoted(name)} will lose ${describeKeys(keyNames(owned))}`;
  const undoing =
    how === "trash"
      ? `This can be undone with: ${commandFor("restore", name, owned)}`
      : 'With on_destroy = "trash" on the provider, this could be undone.';
  return {
    summary: how === "trash" ? `${subject} to the trash` : subject,
    sentences: ["Its other keys stay, and its earlier versions still hold the values.", undoing],
  };
}
