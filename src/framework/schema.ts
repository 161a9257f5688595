import { type Dynamic, mapValues, type Type, type Unknown, unknown, type Value } from "./values.js";

type Mode = "required" | "optional" | "computed" | "optionalComputed";

/** Says what is wrong with a known value, as a sentence, without quoting it if it can be a secret. */
export type Check<T> = (value: T) => string | undefined;

export interface Spec {
  type: Type;
  description: string;
  /** Applied to the value, or to each element of a collection. */
  check?: Check<Value> | undefined;
  sensitive?: boolean;
  writeOnly?: boolean;
  keepsEmpty?: boolean;
  deprecation?: string;
  /** Present if this is written as a nested block. */
  block?: Schema;
  /** Present if this is an object whose members have flags of their own. */
  nested?: Schema;
}

export class Attribute<T, M extends Mode> {
  /** Never set: it only carries the TypeScript type. */
  declare readonly valueType: T;

  constructor(
    readonly mode: M,
    readonly spec: Spec,
  ) {}

  required(): Attribute<T, "required"> {
    return new Attribute("required", this.spec);
  }

  optional(): Attribute<T, "optional"> {
    return new Attribute("optional", this.spec);
  }

  computed(): Attribute<T, "computed"> {
    return new Attribute("computed", this.spec);
  }

  /** The user may set it; if not, the provider does. */
  optionalComputed(): Attribute<T, "optionalComputed"> {
    return new Attribute("optionalComputed", this.spec);
  }

  /** Optional, and left unset it keeps a stored `""`, `0`, `false` or empty collection, as SDK v2 providers wrote them. */
  optionalKeepingEmpty(): Attribute<T, "optional"> {
    return new Attribute("optional", { ...this.spec, keepsEmpty: true });
  }

  sensitive(): Attribute<T, M> {
    return new Attribute(this.mode, { ...this.spec, sensitive: true });
  }

  /** Arrives in the configuration, and is null in every plan and state. */
  writeOnly(): Attribute<T, "optional"> {
    return new Attribute("optional", { ...this.spec, sensitive: true, writeOnly: true });
  }

  deprecated(message: string): Attribute<T, M> {
    return new Attribute(this.mode, { ...this.spec, deprecation: message });
  }
}

export type Schema = { readonly [name: string]: Attribute<unknown, Mode> };

type Held<A extends Attribute<unknown, Mode>> = A["mode"] extends "required" ? A["valueType"] : A["valueType"] | null;
type Names<S extends Schema, M extends Mode> = { [K in keyof S]: S[K]["mode"] extends M ? K : never }[keyof S];

/** Every attribute, all known. */
export type State<S extends Schema> = { [K in keyof S]: Held<S[K]> };
/** What the user can set, all known. */
export type Config<S extends Schema> = Omit<State<S>, Names<S, "computed">>;
/** What the provider returns: every computed attribute, and any optional one that it may fill in. */
export type Computed<S extends Schema> = Pick<State<S>, Names<S, "computed">> &
  Partial<Pick<State<S>, Names<S, "optionalComputed">>>;
/** Before apply. An attribute with an unknown anywhere inside it is presented as unknown. */
export type Pending<T> = { [K in keyof T]: T[K] | Unknown };

export function isKnown<T extends object>(values: Pending<T>): values is Pending<T> & T {
  return !Object.values(values).includes(unknown);
}

function define<T>(type: Type, description: string, check?: Check<Value>): Attribute<T, "optional"> {
  return new Attribute("optional", { type, description, check });
}

interface TextRules<T extends string> {
  oneOf?: readonly T[];
  check?: Check<string>;
}

function checkText({ oneOf, check }: TextRules<string>): Check<Value> {
  return (value) => {
    if (typeof value !== "string") return undefined;
    return oneOf && !oneOf.includes(value) ? `It must be one of: ${oneOf.join(", ")}.` : check?.(value);
  };
}

function checkInteger({ min, max, check }: { min?: number; max?: number; check?: Check<number> }): Check<Value> {
  return (value) => {
    if (typeof value !== "number" || !Number.isSafeInteger(value)) return "It must be a whole number below 2^53.";
    if (min !== undefined && value < min) return `It must be at least ${min}.`;
    if (max !== undefined && value > max) return `It must be at most ${max}.`;
    return check?.(value);
  };
}

export const attribute = {
  string: <T extends string = string>(description: string, rules: TextRules<T> = {}) =>
    define<NoInfer<T>>("string", description, checkText(rules)),
  bool: (description: string) => define<boolean>("bool", description),
  integer: (description: string, rules: Parameters<typeof checkInteger>[0] = {}) =>
    define<number>("number", description, checkInteger(rules)),
  stringList: (description: string, rules: TextRules<string> = {}) =>
    define<string[]>(["list", "string"], description, checkText(rules)),
  stringSet: <T extends string = string>(description: string, rules: TextRules<T> = {}) =>
    define<NoInfer<T>[]>(["set", "string"], description, checkText(rules)),
  stringMap: (description: string) => define<Record<string, string>>(["map", "string"], description),
  dynamic: (description: string) => define<Dynamic>("dynamic", description),
  /** While it is null, a sensitive member does not make the resource as a whole sensitive. */
  object: <S extends Schema>(description: string, members: S) =>
    new Attribute<State<S>, "computed">("computed", { type: objectType(members), description, nested: members }),
  objectList: <S extends Schema>(description: string, members: S) =>
    define<State<S>[]>(["list", objectType(members)], description).computed(),
  objectMap: <S extends Schema>(description: string, members: S) =>
    define<Record<string, State<S>>>(["map", objectType(members)], description).computed(),
};

/** A nested block that may appear once. */
export function block<S extends Schema>(description: string, members: S): Attribute<Config<S>, "optional"> {
  return new Attribute("optional", { type: objectType(members), description, block: members });
}

const objectTypes = new WeakMap<Schema, Type>();

export function objectType(schema: Schema): Type {
  const type = objectTypes.get(schema) ?? ["object", mapValues(schema, ({ spec }) => spec.type)];
  objectTypes.set(schema, type);
  return type;
}

/** The three flags by which hosts describe an attribute. */
export function modeFlags({ mode, spec }: Schema[string]): { required: boolean; optional: boolean; computed: boolean } {
  return {
    required: mode === "required",
    optional: mode === "optional" || mode === "optionalComputed",
    computed: mode === "computed" || mode === "optionalComputed" || spec.keepsEmpty === true,
  };
}
