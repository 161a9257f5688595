import type { CredentialType } from "../../secrets/credential.js";
import { parseAlternativeName } from "../../secrets/generators/alternative-name.js";
import { isKeyLength } from "../../secrets/generators/keys.js";
import type { Json } from "../../secrets/json.js";
import { characterClasses } from "../../secrets/password-rules.js";
import {
  type CertificateParameters,
  certificateDays,
  extendedKeyUsages,
  type KeyParameters,
  keyUsages,
  type PasswordParameters,
  type Recipe,
} from "../../secrets/recipe.js";
import { withoutEscapes } from "../../secrets/subject-text.js";
import { errors } from "../errors.js";
import { flag, integer, readObject, text, textList } from "../request.js";

/** Generation is the one place where an unknown key is a 400. */
export const unknownKeyStatus = 400;

const passwordMembers = {
  length: integer,
  exclude_upper: flag,
  exclude_lower: flag,
  exclude_number: flag,
  include_special: flag,
};

const certificateMembers = {
  common_name: text,
  organization: text,
  organization_unit: text,
  locality: text,
  state: text,
  country: text,
  alternative_names: textList,
  key_usage: textList,
  extended_key_usage: textList,
  key_length: integer,
  duration: integer,
  ca: text,
  is_ca: flag,
  self_sign: flag,
};

const subjectLimits = [
  { parameter: "common_name", label: "common name", limit: 64 },
  { parameter: "organization", label: "organization", limit: 64 },
  { parameter: "organization_unit", label: "organization unit", limit: 64 },
  { parameter: "locality", label: "locality", limit: 128 },
  { parameter: "state", label: "state", limit: 128 },
  { parameter: "country", label: "country", limit: 2 },
] as const;

/** `given` is the request's `parameters`. Its `value` is read too, because the CLI puts a user's name there. */
export function validRecipe(type: CredentialType, given: Json | undefined, value: Json | undefined): Recipe {
  if (type === "value" || type === "json") throw errors.cannotGenerate();
  if (type !== "user" && value !== undefined) throw errors.unknownKey("value", unknownKeyStatus);
  const parameters = given ?? {};
  switch (type) {
    case "password":
      return { type, parameters: withCharacters(readObject(passwordMembers, parameters, unknownKeyStatus)) };
    case "user": {
      const user = withCharacters(readObject({ ...passwordMembers, username: text }, parameters, unknownKeyStatus));
      const { username } = readObject({ username: text }, value ?? {}, unknownKeyStatus);
      return { type, parameters: { ...user, username: username || user.username || undefined } };
    }
    case "rsa":
      return { type, parameters: withKeyLength(readObject({ key_length: integer }, parameters, unknownKeyStatus)) };
    case "ssh":
      return {
        type,
        parameters: withKeyLength(readObject({ key_length: integer, ssh_comment: text }, parameters, unknownKeyStatus)),
      };
    case "certificate":
      if (given === undefined) throw errors.missingParameters();
      return { type, parameters: validCertificateParameters(given) };
  }
}

export function withKeyLength<Parameters extends KeyParameters>(parameters: Parameters): Parameters {
  if (parameters.key_length !== undefined && !isKeyLength(parameters.key_length)) throw errors.keyLength();
  return parameters;
}

function withCharacters<Parameters extends PasswordParameters>(parameters: Parameters): Parameters {
  if (characterClasses(parameters).length === 0) throw errors.noCharacters();
  return parameters;
}

function validCertificateParameters(given: Json): CertificateParameters {
  const parameters = withKeyLength(readObject(certificateMembers, given, unknownKeyStatus));
  const { ca, is_ca, self_sign, duration = certificateDays.default } = parameters;
  if (!subjectLimits.some(({ parameter }) => parameters[parameter])) throw errors.missingSubject();
  if (!ca && !is_ca && !self_sign) throw errors.missingSigner();
  if (ca && self_sign) throw errors.caAndSelfSign();
  if (duration < certificateDays.min || duration > certificateDays.max) throw errors.duration();
  for (const { parameter, label, limit } of subjectLimits) {
    if ((parameters[parameter]?.length ?? 0) > limit) throw errors.parameterLength(label, limit);
  }
  return {
    ...parameters,
    ...parsedSubject(parameters),
    alternative_names: parameters.alternative_names?.map(validAlternativeName),
    key_usage: parameters.key_usage?.map((usage) => validUsage("key usage", usage, keyUsages)),
    extended_key_usage: parameters.extended_key_usage?.map((usage) =>
      validUsage("extended key usage", usage, extendedKeyUsages),
    ),
  };
}

/** Our own generator takes these hostnames, and CredHub does not. */
const refusedHostnames = [
  // A label starts or ends with an underscore.
  /(^|\.)_|_(\.|$)/,
  // The last label starts with a digit.
  /^(?!\*)(.*\.)?\d[^.]*\.?$/,
  // A wildcard holds an underscore or ends in a dot.
  /^\*.*(_|\.$)/,
];

function validAlternativeName(given: string): string {
  const name = parseAlternativeName(given);
  const isHostname = name?.kind === "hostname" && !refusedHostnames.some((form) => form.test(given));
  if (!name || !(isHostname || name.kind === "address")) throw errors.alternativeName();
  return name.text;
}

function validUsage<Usage extends string>(kind: string, given: string, known: readonly Usage[]): Usage {
  const usage = known.find((candidate) => candidate === given);
  if (!usage) throw errors.usage(kind, given, known);
  return usage;
}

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
function parsedSubject(parameters: Subject): Subject {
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
