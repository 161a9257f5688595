// This file decides which arguments of a provider get a twin, and adds the twins to its schema.
import { type EmptiableKind, lookUp, type Nesting, type Shape, type Twin, twinName, versionName } from "./manifest.js";
import { decodeMessage, wire } from "./messages.js";

export type Protocol = 5 | 6;

type Attribute = wire.Attribute6.$Properties & { name: string };

/** A block or a nested attribute holds members. Only a block can hold further blocks. */
type Members = wire.Block.$Properties;

const decodeAttribute = (protocol: Protocol, bytes: Uint8Array): Attribute =>
  protocol === 5 ? decodeMessage(wire.Attribute5, bytes) : decodeMessage(wire.Attribute6, bytes);

const encodeAttribute = (protocol: Protocol, attribute: Attribute) =>
  (protocol === 5 ? wire.Attribute5 : wire.Attribute6).encode(attribute).finish();

const attributesOf = (protocol: Protocol, { attributes }: Members) =>
  (attributes ?? []).map((bytes) => decodeAttribute(protocol, bytes));

const nestings: Record<number, Nesting> = { 2: "list", 3: "set", 4: "map" };
const nestingOf = (mode: number | null | undefined) => nestings[mode ?? 0] ?? "single";
const typeOf = ({ type }: Attribute) => Buffer.from(type ?? []).toString();

/** What became of an argument that is sensitive or was asked for. An obstacle says why it can have no twin. */
export type Outcome = "added" | "own" | { obstacle: string };

export interface Survey {
  resources: Record<string, Shape>;
  /** The keys are written `TYPE.PATH`, and sorted. */
  outcomes: Map<string, Outcome>;
}

/** Finds the twins to add: one for each sensitive argument, and for each of `wanted`. The result's order is fixed. */
export function surveySchema(protocol: Protocol, response: wire.SchemaResponse, wanted: string[]): Survey {
  const outcomes = new Map<string, Outcome>();
  const sorted = <T>(items: T[], name: (item: T) => string) => items.toSorted((a, b) => (name(a) < name(b) ? -1 : 1));

  function holds(members: Members, test: (attribute: Attribute) => boolean): boolean {
    return (
      attributesOf(protocol, members).some((one) => test(one) || (one.nestedType && holds(one.nestedType, test))) ||
      (members.blockTypes ?? []).some(({ block }) => holds(block ?? {}, test))
    );
  }

  function outcomeOf(attribute: Attribute, siblings: Attribute[], obstacle: string | undefined): Outcome {
    const named = (name: string) => siblings.find((sibling) => sibling.name === name);
    const isSet = ({ nestedType }: Attribute) => nestingOf(nestedType?.nesting) === "set";
    if (attribute.writeOnly || named(twinName(attribute.name))?.writeOnly) return "own";
    if (obstacle) return { obstacle };
    if (named(twinName(attribute.name)) || named(versionName(attribute.name)))
      return { obstacle: "the provider uses the twin's name" };
    if (isSet(attribute) || holds(attribute.nestedType ?? {}, isSet)) return { obstacle: "holds a set of objects" };
    return "added";
  }

  function shapeOf(members: Members, prefix: string, obstacle?: string): Shape {
    const shape: Shape = {};
    const nest = (name: string, inner: Members, nesting: Nesting, ownObstacle: string | undefined) => {
      const reason = obstacle ?? (nesting === "set" ? "inside a set" : ownObstacle);
      shape.nested = { ...shape.nested, [name]: { nesting, ...shapeOf(inner, `${prefix}.${name}`, reason) } };
    };
    const attributes = sorted(attributesOf(protocol, members), ({ name }) => name);
    for (const attribute of attributes) {
      const { name, sensitive, computed, writeOnly, nestedType } = attribute;
      const address = `${prefix}.${name}`;
      const isArgument = attribute.required || attribute.optional;
      if (isArgument && ((sensitive && !writeOnly) || wanted.includes(address))) {
        const isId = name === "id" && !prefix.includes(".");
        outcomes.set(address, outcomeOf(attribute, attributes, isId ? "the resource's id" : obstacle));
      }
      if (sensitive || !isArgument) shape.results = [...(shape.results ?? []), name];
      const kind = kindOf(attribute);
      if (computed && kind) shape.computed = { ...shape.computed, [name]: kind };
      if (name.endsWith(versionName("")) && !obstacle) shape.ownVersions = [...(shape.ownVersions ?? []), name];
      if (outcomes.get(address) === "added") shape.twins = { ...shape.twins, [name]: twinOf(attribute) };
      else if (nestedType && !writeOnly)
        nest(name, nestedType, nestingOf(nestedType.nesting), computed ? "inside a computed attribute" : undefined);
    }
    for (const { typeName, block, nesting } of sorted(members.blockTypes ?? [], (one) => one.typeName ?? "")) {
      // Hosts send such blocks together with their type, which then differs from one value to the next.
      const isUntyped =
        nestingOf(nesting) !== "single" && holds(block ?? {}, (one) => /"dynamic"(?!:)/.test(typeOf(one)));
      nest(typeName ?? "", block ?? {}, nestingOf(nesting), isUntyped ? "inside blocks of no fixed type" : undefined);
    }
    return shape;
  }

  const resources: Record<string, Shape> = {};
  for (const { typeName, schema } of sorted(response.resourceSchemas, (entry) => entry.typeName ?? "")) {
    if (!typeName || !schema) continue;
    const shape = shapeOf(decodeMessage(wire.Schema, schema).block ?? {}, typeName);
    if (hasTwins(shape)) resources[typeName] = shape;
  }
  return { resources, outcomes: new Map(sorted([...outcomes], ([address]) => address)) };
}

const hasTwins = ({ twins, ownVersions, nested = {} }: Shape): boolean =>
  Boolean(twins || ownVersions) || Object.values(nested).some(hasTwins);

const kinds: Record<string, EmptiableKind> = { string: "string", list: "list", set: "list", map: "map" };

/** A type is JSON whose first word names its kind. */
function kindOf(attribute: Attribute): EmptiableKind | undefined {
  const { nestedType } = attribute;
  return kinds[nestedType ? nestingOf(nestedType.nesting) : (/\w+/.exec(typeOf(attribute))?.[0] ?? "")];
}

function twinOf(attribute: Attribute): Twin {
  const kind = kindOf(attribute);
  return {
    kind: kind === "string" || kind === "map" ? kind : "other",
    required: Boolean(attribute.required),
    computed: Boolean(attribute.computed),
  };
}

/** Only the resource types that have twins are decoded, since a large provider's schema has many megabytes. */
export function addTwins(protocol: Protocol, response: wire.SchemaResponse, resources: Record<string, Shape>): void {
  function writeOnlyCopy({ name, type, nestedType, required }: Attribute): Attribute {
    const attributes = attributesOf(protocol, nestedType ?? {})
      .map(writeOnlyCopy)
      .map((inner) => encodeAttribute(protocol, inner));
    const content = nestedType ? { nestedType: { nesting: nestedType.nesting, attributes } } : { type };
    return { name, ...content, required, optional: !required, sensitive: true, writeOnly: true };
  }

  function withTwin(attribute: Attribute): Attribute[] {
    const { name } = attribute;
    Object.assign(attribute, { required: false, optional: true });
    const twin = {
      ...writeOnlyCopy(attribute),
      name: twinName(name),
      description: `The write-only form of ${name}, which is saved in neither state nor plan.`,
    };
    const version = {
      name: versionName(name),
      type: Buffer.from('"number"'),
      optional: true,
      description: `${twinName(name)} is sent again whenever this number changes.`,
    };
    return [attribute, twin, version];
  }

  function extend(members: Members | null | undefined, shape: Shape | undefined): void {
    if (!members || !shape || !hasTwins(shape)) return;
    members.attributes = attributesOf(protocol, members)
      .flatMap((attribute) => {
        extend(attribute.nestedType, lookUp(shape.nested, attribute.name));
        return lookUp(shape.twins, attribute.name) ? withTwin(attribute) : [attribute];
      })
      .map((attribute) => encodeAttribute(protocol, attribute));
    for (const { typeName, block } of members.blockTypes ?? []) extend(block, lookUp(shape.nested, typeName ?? ""));
  }

  for (const entry of response.resourceSchemas) {
    const shape = lookUp(resources, entry.typeName ?? "");
    if (!shape || !entry.schema) continue;
    const schema = decodeMessage(wire.Schema, entry.schema);
    extend(schema.block, shape);
    entry.schema = wire.Schema.encode(schema).finish();
  }
}
