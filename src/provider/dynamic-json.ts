import { Decimal, Dynamic, isList, isObject, mapValues, type Type, type Value } from "../framework/values.js";
import { ExactNumber, isJsonObject, type Json } from "../secrets/json.js";

/** The document gets the types that `jsondecode` would give it. */
export function toDynamic(json: Json): Dynamic {
  if (json === null) return new Dynamic("dynamic", null);
  if (typeof json === "string") return new Dynamic("string", json);
  if (typeof json === "boolean") return new Dynamic("bool", json);
  if (typeof json === "number") return new Dynamic("number", json);
  if (json instanceof ExactNumber) return new Dynamic("number", new Decimal(json.text));
  if (isJsonObject(json)) {
    const members = mapValues(json, toDynamic);
    const type: Type = ["object", mapValues(members, (member) => member.type)];
    return new Dynamic(
      type,
      mapValues(members, (member) => member.value),
    );
  }
  const items = json.map(toDynamic);
  return new Dynamic(
    ["tuple", items.map((item) => item.type)],
    items.map((item) => item.value),
  );
}

/** A known value becomes the document that `jsonencode` would write. An unknown one becomes null. */
export function toJson(value: Value): Json {
  if (value instanceof Dynamic) return toJson(value.value);
  if (value instanceof Decimal) return new ExactNumber(value.text);
  if (isList(value)) return value.map(toJson);
  if (isObject(value)) return mapValues(value, toJson);
  return typeof value === "symbol" ? null : value;
}
