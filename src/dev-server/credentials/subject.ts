import type { CertificateParameters } from "../../secrets/recipe.js";
import { withoutEscapes } from "../../secrets/subject-text.js";
import { errors } from "../errors.js";

/** The fields are in the order in which CredHub joins them. */
const fields = [
  { key: "L", parameter: "locality" },
  { key: "O", parameter: "organization" },
  { key: "ST", parameter: "state" },
  { key: "C", parameter: "country" },
  { key: "OU", parameter: "organization_unit" },
  { key: "CN", parameter: "common_name" },
] as const;

type Subject = Pick<CertificateParameters, (typeof fields)[number]["parameter"]>;

const escaped = String.raw`\\[ \n"#+,;<=>\\]|\\[0-9a-f]{2}`;
const quotedValue = String.raw`"(?<quoted>(?:${escaped}|[^"\\])*)"`;
const plainValue = String.raw`(?![ \n#])(?<plain>(?:${escaped}|[^"+,;<>\\])*?)`;
const part = new RegExp(String.raw` *(?<key>\w+) *=[ \n]*(?:${quotedValue}|${plainValue}) *[,;+]`, "giy");

/**
 * CredHub joins the subject's fields into one distinguished name without escaping them, and parses that. So an escape
 * is decoded, a comma starts another field, and a name that does not parse is an internal error.
 */
export function parsedSubject(parameters: Subject): Subject {
  const name = fields
    .filter(({ parameter }) => parameters[parameter])
    .map(({ key, parameter }) => `${key}=${parameters[parameter]},`)
    .join("");
  const parts = [...name.matchAll(part)];
  if (parts.map(([text]) => text).join("") !== name) throw errors.internal();

  const subject: Subject = {};
  for (const { groups } of parts) {
    const field = fields.find(({ key }) => key === groups?.key?.toUpperCase());
    const text = withoutEscapes(groups?.quoted?.trim() ?? groups?.plain ?? "");
    if (!field || text === undefined) throw errors.internal();
    subject[field.parameter] = text;
  }
  return subject;
}
