import { type Dynamic, mapValues, type Type, type Unknown, unknown, type Value } from "./values.js";

type Mode = "required" | "optional" | "computed" | "optionalComputed";

/** A check says in a sentence what is wrong with a known value. It must not quote a value that can be a secret. */
export type Check<T> = (value: T) => string | undefined;

export interface Spec {
  type: Type;
  description: string;
  /** The check is applied to the value, or to each element of a collection. */
  check?: Check<Value> | undefined;
  sensitive?: boolean;
  writeOnly?: boolean;
  keepsEmpty?: boolean;
  /** Only an attribute that is written as a nested block has this schema. */
  block?: Schema;
  /** Only an object whose members have flags of their own has this schema. */
  nested?: Schema;
}

export class Attribute<T, M extends Mode> {
  /** The property is never set, and exists only to carry the TypeScript type. */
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

  /** The provider sets the attribute if the user does not. */
  optionalComputed(): Attribute<T, "optionalComputed"> {
    return new Attribute("optionalComputed", this.spec);
  }

  /**
   * While the argument is unset, it keeps a stored `""`, `0`, `false` or empty collection, because providers built on
   * SDK v2 wrote those to state.
   */
  optionalKeepingEmpty(): Attribute<T, "optional"> {
    return new Attribute("optional", { ...this.spec, keepsEmpty: true });
  }

  sensitive(): Attribute<T, M> {
    return new Attribute(this.mode, { ...this.spec, sensitive: true });
  }

  /** A write-only argument arrives in the configuration, and is null in every plan and state. */
  writeOnly(): Attribute<T, "optional"> {
    return new Attribute("optional", { ...this.spec, sensitive: true, writeOnly: true });
  }
}

export type Schema = { readonly [name: string]: Attribute<unknown, Mode> };

type Held<A extends Attribute<unknown, Mode>> = A["mode"] extends "required" ? A["valueType"] : A["valueType"] | null;
type Names<S extends Schema, M extends Mode> = { [K in keyof S]: S[K]["mode"] extends M ? K : never }[keyof S];

/** A state has every attribute, and none of them is unknown. */
export type State<S extends Schema> = { [K in keyof S]: Held<S[K]> };
/** A configuration has the attributes that the user can set, and none of them is unknown. */
export type Config<S extends Schema> = Omit<State<S>, Names<S, "computed">>;
/** The provider returns every computed attribute, and may return those that are both optional and computed. */
export type Computed<S extends Schema> = Pick<State<S>, Names<S, "computed">> &
  Partial<Pick<State<S>, Names<S, "optionalComputed">>>;
/** Before apply, any attribute may be unknown. One with an unknown anywhere inside it counts as unknown. */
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
  /**
   * The members have flags of their own. While the object is null, a sensitive member therefore does not make the
   * resource as a whole sensitive.
   */
  object: <S extends Schema>(description: string, members: S) =>
    new Attribute<State<S>, "computed">("computed", { type: objectType(members), description, nested: members }),
  objectList: <S extends Schema>(description: string, members: S) =>
    define<State<S>[]>(["list", objectType(members)], description).computed(),
  objectMap: <S extends Schema>(description: string, members: S) =>
    define<Record<string, State<S>>>(["map", objectType(members)], description).computed(),
};

/** The nested block may appear at most once. */
export function block<S extends Schema>(description: string, members: S): Attribute<Config<S>, "optional"> {
  return new Attribute("optional", { type: objectType(members), description, block: members });
}

const objectTypes = new WeakMap<Schema, Type>();

export function objectType(schema: Schema): Type {
  const type = objectTypes.get(schema) ?? ["object", mapValues(schema, ({ spec }) => spec.type)];
  objectTypes.set(schema, type);
  return type;
}

export function modeFlags({ mode, spec }: Schema[string]): { required: boolean; optional: boolean; computed: boolean } {
  return {
    required: mode === "required",
    optional: mode === "optional" || mode === "optionalComputed",
    computed: mode === "computed" || mode === "optionalComputed" || spec.keepsEmpty === true,
  };
}
