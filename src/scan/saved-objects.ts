// Each format of state and plan has its own layout, and its own way to mark a value as sensitive. This file reads them
// all into one shape.
import { isRecord } from "./is-record.js";
import { memberOf, type Place, placeInJson, placeInState, type Step, stepsOfFlatKey } from "./places.js";

/** A saved object is one instance of a resource or data source, an output or a variable, in one section of a file. */
export interface SavedObject {
  place: Place;
  value: unknown;
  /** The host has marked these paths inside the value as sensitive. An empty path is the whole value. */
  marks: Step[][];
  /** The provider is spelt as the file spells it, and is empty if the file does not say. */
  provider: string;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const entriesOf = (value: unknown) => Object.entries(isRecord(value) ? value : {});
const stepOf = (key: unknown): Step => (typeof key === "number" ? key : String(key));
const wholeIf = (isSensitive: unknown): Step[][] => (isSensitive === true ? [[]] : []);

/** Before Terraform 0.12, attributes were one flat map, with the size of each collection under `%` or `#`. */
function unflattened(flat: unknown): Record<string, unknown> {
  const groups = new Map<string, [string, unknown][]>();
  const plain: [string, unknown][] = [];
  for (const [key, value] of entriesOf(flat).filter(([name]) => !/\.[%#]$/.test(name))) {
    const [first, rest] = stepsOfFlatKey(key);
    if (rest === undefined) plain.push([first, value]);
    else if (!groups.get(first)?.push([rest, value])) groups.set(first, [[rest, value]]);
  }
  return Object.fromEntries([...plain, ...[...groups].map(([name, members]) => [name, Object.fromEntries(members)])]);
}

/** A step is an attribute's name, or a key or an index wrapped with its type. */
const pathInState = (steps: unknown) =>
  listOf(steps)
    .map((step) => memberOf(step, "value"))
    .map((key) => stepOf(isRecord(key) ? key.value : key));

export function* objectsInState(state: Record<string, unknown>): Iterable<SavedObject> {
  const at = (...path: Step[]) => placeInState(state, path);

  function* outputs(holder: unknown, path: Step[]): Iterable<SavedObject> {
    for (const [name, output] of entriesOf(memberOf(holder, "outputs"))) {
      const marks = wholeIf(memberOf(output, "sensitive"));
      yield { place: at(...path, "outputs", name), value: memberOf(output, "value"), marks, provider: "" };
    }
  }

  yield* outputs(state, []);
  for (const [index, resource] of listOf(state.resources).entries()) {
    for (const [position, instance] of listOf(memberOf(resource, "instances")).entries()) {
      yield {
        place: at("resources", index, "instances", position),
        value: memberOf(instance, "attributes") ?? unflattened(memberOf(instance, "attributes_flat")),
        marks: listOf(memberOf(instance, "sensitive_attributes")).map(pathInState),
        provider: String(memberOf(instance, "provider") ?? memberOf(resource, "provider") ?? ""),
      };
    }
  }
  for (const [index, module] of listOf(state.modules).entries()) {
    yield* outputs(module, ["modules", index]);
    for (const [key, resource] of entriesOf(memberOf(module, "resources"))) {
      const place = at("modules", index, "resources", key);
      for (const instance of ["primary", "deposed", "tainted"].flatMap((name) => memberOf(resource, name) ?? []))
        yield { place, value: unflattened(memberOf(instance, "attributes")), marks: [], provider: "" };
    }
  }
}

/** A mask has the shape of its value, with `true` wherever that is sensitive. */
function pathsInMask(mask: unknown): Step[][] {
  const below = Object.entries(isRecord(mask) || Array.isArray(mask) ? mask : {}).flatMap(([key, inner]) =>
    pathsInMask(inner).map((path) => [/^(0|[1-9]\d{0,8})$/.test(key) ? Number(key) : key, ...path]),
  );
  return [...wholeIf(mask), ...below];
}

/** The document is the output of `show -json`, or a plan that `decodePlan` has brought into that shape. */
export function* objectsInJson(document: Record<string, unknown>): Iterable<SavedObject> {
  const at = (...path: Step[]) => placeInJson(document, path);

  function* sides(change: unknown, path: Step[], provider = ""): Iterable<SavedObject> {
    for (const side of ["before", "after"]) {
      const marks = pathsInMask(memberOf(change, `${side}_sensitive`));
      yield { place: at(...path, side), value: memberOf(change, side), marks, provider };
    }
  }

  /** Hosts add sections from time to time, so a resource is known by its members, wherever it stands. */
  function* below(node: unknown, path: Step[]): Iterable<SavedObject> {
    if (isRecord(node) && typeof node.address === "string" && "mode" in node) {
      const provider = String(node.provider_name ?? "");
      if ("change" in node) yield* sides(node.change, [...path, "change"], provider);
      else
        yield { place: at(...path, "values"), value: node.values, marks: pathsInMask(node.sensitive_values), provider };
    } else if (path.at(-2) === "outputs") {
      const marks = wholeIf(memberOf(node, "sensitive"));
      yield { place: at(...path), value: memberOf(node, "value"), marks, provider: "" };
    } else if (!(node instanceof Uint8Array)) {
      for (const [step, inner] of Array.isArray(node) ? node.entries() : entriesOf(node))
        yield* below(inner, [...path, step]);
    }
  }

  const { configuration, variables, output_changes, ...sections } = document;
  const declared = memberOf(memberOf(configuration, "root_module"), "variables");
  for (const [name, variable] of entriesOf(variables)) {
    const marks = wholeIf(memberOf(memberOf(declared, name), "sensitive"));
    yield { place: at("variables", name), value: memberOf(variable, "value"), marks, provider: "" };
  }
  for (const [name, change] of entriesOf(output_changes)) yield* sides(change, ["output_changes", name]);
  yield* below(sections, []);
}
