import { isJsonObject, type Json, type JsonStyle, stringifyJson } from "./json.js";

// orange-cloudfoundry/credhub printed values with Go's encoders. Matching them keeps consumers' plans empty.

const goStyle: JsonStyle = {
  string: (text) =>
    JSON.stringify(text).replace(
      /[<>&\u2028\u2029]/g,
      (match) => `\\u${match.charCodeAt(0).toString(16).padStart(4, "0")}`,
    ),
};

export function goJson(value: Json, indent = ""): string {
  return stringifyJson(value, { ...goStyle, indent });
}

/**
 * Numbers are written as by Go's `%v`, which turns to exponents at a million. A number that Go would round is an
 * ExactNumber, which never comes here and so keeps its digits.
 */
function goNumber(value: number): string {
  const [digits, exponentText] = value.toExponential().split("e");
  const exponent = Number(exponentText);
  if (exponent >= -4 && exponent < 6) return String(value);
  return `${digits}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
}

/** A nested value becomes compact JSON, and a document that is no object goes under the key `value`. */
export function goStringMap(document: Json): Record<string, string | null> {
  const members = Object.entries(isJsonObject(document) ? document : { value: document });
  return Object.fromEntries(
    members.map(([key, member]) => {
      if (member === null || typeof member === "string") return [key, member];
      return [key, typeof member === "number" ? goNumber(member) : goJson(member)];
    }),
  );
}
