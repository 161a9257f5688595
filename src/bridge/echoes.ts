// An echo is an attribute in which a provider repeats a twin's value, a part of it, or its digest. Echoes are withheld
// from the host, and their names are kept in private state, because a refresh has no value to compare with.
import type { Path } from "../framework/values.js";
import { type EmptiableKind, lookUp, type Shape } from "./manifest.js";
import { type Diagnostic, diagnostic } from "./messages.js";
import type { Secrets } from "./secrets.js";
import { objectsIn, schemaName } from "./twins.js";
import { at, equal, isEmpty, put, textsIn, type Value } from "./values.js";

interface Attribute {
  name: string;
  path: Path;
  value: Value;
  isInSet: boolean;
  /** The attribute is sensitive, or cannot be configured. */
  isResult: boolean;
  computedKind: EmptiableKind | undefined;
}

export function attributesIn(root: Shape, state: Value): Attribute[] {
  return objectsIn(root, state).flatMap(({ object, shape, path: parent, isInSet }) =>
    [...object]
      .filter(([name]) => !lookUp(shape.nested, name))
      .map(([name, value]) => {
        const path = [...parent, name];
        const isResult = shape.results?.includes(name) ?? false;
        return { name: schemaName(path), path, value, isInSet, isResult, computedKind: lookUp(shape.computed, name) };
      }),
  );
}

/** The result has names in the schema. One may be `id`, which `withhold` leaves alone. */
export function findEchoes(shape: Shape, state: Value, secrets: Secrets): string[] {
  if (secrets.isEmpty) return [];
  const found = attributesIn(shape, state).filter(({ value }) =>
    textsIn(value).some((text) => secrets.isEchoedBy(text)),
  );
  return [...new Set(found.map(({ name }) => name))].sort();
}

/** Names the computed attributes that are still empty, and so could gain an echo on a refresh. */
export function emptyResults(shape: Shape, state: Value, except: string[]): string[] {
  const empty = attributesIn(shape, state).filter((one) => one.isResult && one.computedKind && isEmpty(one.value));
  return [...new Set(empty.map(({ name }) => name))].filter((name) => !except.includes(name));
}

/** Each echo in `state` gets the value that `ofHost` has in its place, which is null unless the user has set one. */
export function withhold(shape: Shape, state: Value, echoes: string[], ofHost: Value): void {
  if (echoes.length === 0) return;
  const named = (value: Value) =>
    attributesIn(shape, value).filter(({ name }) => name !== "id" && echoes.includes(name));
  const known = named(ofHost);
  for (const { name, path, value, isInSet } of named(state)) {
    if (!isInSet) put(state, path, at(ofHost, path));
    else if (!known.some((other) => other.name === name && equal(other.value, value))) put(state, path, null);
  }
}

/** Says what has been withheld, since a reference to it now gives null, and what could not be. */
export function echoWarnings(typeName: string, found: string[], known: string[] = []): Diagnostic[] {
  const names = [...new Set(found)].filter((name) => !known.includes(name));
  const withheld = names.filter((name) => name !== "id");
  const warnings = names.includes("id") ? [exposureWarning(typeName, "id")] : [];
  if (withheld.length === 0) return warnings;
  const detail =
    `These attributes of ${typeName} repeat a write-only value, a part of it or its digest, so they stay null: ` +
    `${withheld.join(", ")}.`;
  return [...warnings, diagnostic("warning", "Attributes withheld from state", detail)];
}

export function uncheckedWarning(typeName: string, names: string[]): Diagnostic {
  const detail =
    `The ${typeName} could not be read back after the change. A refresh might fill these attributes from a ` +
    `write-only value, so they stay null: ${names.join(", ")}. ` +
    "If you need one, remove the resource from state and import it.";
  return diagnostic("warning", "Attributes withheld from state", detail);
}

export function exposureWarning(typeName: string, what: "id" | "identity"): Diagnostic {
  return diagnostic(
    "warning",
    `The ${what} of ${typeName} reveals a write-only value`,
    `The provider makes the ${what} from the value, a part of it or its digest, and cannot work without it. So it is ` +
      "saved in state, where a guess can be checked against it. Use a long random value, or encrypt the state.",
  );
}
