import { DiagnosticError, type Diagnostics } from "../../framework/diagnostics.js";
import { attribute, type Config, type Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { readEarlier } from "../../managed/reading.js";
import type { OwnedKeys } from "../../secrets/owned-keys.js";
import { quoted } from "../../secrets/text.js";
import { orMissing } from "../../stores/errors.js";
import type { CurrentVersion, Store } from "../../stores/store.js";
import type { Connection } from "../session.js";
import { readById, readByName } from "./pinning.js";

export const choiceSchema = {
  name: attribute.string("The secret's full name. Alone, it selects the current version.").optionalComputed(),
  cred_id: attribute.string("One version's id. With `name` too, the version must belong to that secret."),
  versions_back: attribute.integer("With `name`: how many versions before the current one; 1 is the one before.", {
    min: 0,
    max: 10_000,
  }),
  allow_missing: attribute.bool(
    "Set `exists` to false instead of failing if there is no such secret or version. " +
      "CredHub reports a secret that you may not read as missing too.",
  ),
};

type Choice = Config<typeof choiceSchema>;

/** An empty string counts as unset, as it did in orange-cloudfoundry/credhub. */
export function validateChoice(
  { name, cred_id, versions_back, allow_missing }: Pending<Choice>,
  report: Diagnostics,
): void {
  // A missing secret's id is null, and a reader with `allow_missing` must be able to take that null as its `cred_id`.
  if (!name && !cred_id && !allow_missing) {
    report.error(
      "No secret chosen",
      "Set name or cred_id. If cred_id comes from a data source with allow_missing, set allow_missing here too. " +
        "If it comes from a resource that is being moved from another provider, " +
        "that has no id until an apply without -refresh-only.",
      ["name"],
    );
  }
  if (typeof versions_back === "number" && cred_id && cred_id !== unknown) {
    report.error("Two versions chosen", "cred_id and versions_back each select a version. Remove one of them.", [
      "versions_back",
    ]);
  }
}

export function chooseVersion(choice: Choice, connection: Connection, keys?: OwnedKeys) {
  const reading = readChosen(choice, connection, keys);
  return choice.allow_missing ? orMissing(reading) : reading;
}

async function readChosen(
  { name, cred_id, versions_back }: Choice,
  connection: Connection,
  keys: OwnedKeys | undefined,
): Promise<CurrentVersion | null> {
  const { store } = connection;
  if (name) requireValidName(name, store);
  if (!cred_id) {
    if (!name) return null;
    return versions_back ? readEarlier(store, name, versions_back, keys) : readByName(connection, name, keys);
  }
  return readById(connection, cred_id, name || undefined, keys);
}

/** Without this check, a name with a stray space or line end would read as merely missing. */
export function requireValidName(name: string, store: Store, argument = "name"): void {
  const fault = store.rules.nameFault(name);
  if (fault)
    throw new DiagnosticError("Invalid name", `${quoted(name)} cannot be a secret's name. ${fault}`, [argument]);
}

/** An empty variable must not stand for the whole store. */
export const checkNotEmpty = (path: string) =>
  path.trim() ? undefined : 'The path is empty. For the root, write "/".';

/** Without this check, a path with a line end, or with an empty variable inside it, would read as an empty folder. */
export function requireValidPath(path: string, store: Store, argument: string): void {
  const fault = store.rules.nameFault(`${path.replace(/\/$/, "")}/folder/name`);
  if (fault)
    throw new DiagnosticError(`Invalid ${argument}`, `No secret can be below ${quoted(path)}. ${fault}`, [argument]);
}
