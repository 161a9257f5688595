import * as v from "valibot";
import { isJsonObject, type Json } from "../secrets/json.js";
import { errors } from "./errors.js";

/** CredHub reads null as absent, everywhere. */
export function optional<Schema extends v.GenericSchema>(schema: Schema) {
  return v.optional(
    v.pipe(
      v.nullable(schema),
      v.transform((value) => value ?? undefined),
    ),
  );
}

export const text = optional(v.string());
export const flag = optional(v.boolean());
export const integer = optional(v.pipe(v.number(), v.integer(), v.minValue(-(2 ** 31)), v.maxValue(2 ** 31 - 1)));
export const textList = optional(v.array(v.string()));
export const anyJson = optional(v.custom<Json>(() => true));

/**
 * Every member is optional here, because each required one has its own error text, which the caller gives. An unknown
 * key is a 422, except on the one route that answers 400.
 */
export function readObject<Members extends v.ObjectEntries>(
  members: Members,
  input: Json | undefined,
  unknownKeyStatus = 422,
) {
  if (!isJsonObject(input)) throw errors.malformed();
  const unknownKey = Object.keys(input).find((key) => !Object.hasOwn(members, key));
  if (unknownKey !== undefined) throw errors.unknownKey(unknownKey, unknownKeyStatus);

  const result = v.safeParse(v.object(members), input);
  if (!result.success) throw errors.malformed();
  return result.output;
}
