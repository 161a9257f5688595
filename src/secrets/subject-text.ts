// CredHub pastes subject fields into a distinguished name (RFC 4514), so configurations written for it may escape them.

export const subjectLimits = {
  common_name: 64,
  organization: 64,
  organization_unit: 64,
  locality: 128,
  state: 128,
  country: 2,
} as const;

export const isSubjectField = (name: string): name is keyof typeof subjectLimits => Object.hasOwn(subjectLimits, name);

export const hasSubject = (parameters: object) =>
  Object.entries(parameters).some(([name, value]) => isSubjectField(name) && value);

/** Alternative names can stand in for the subject, except in a certificate that signs others or itself. */
export const needsSubject = (given: { is_ca?: unknown; self_sign?: unknown; alternative_names?: unknown }) =>
  given.is_ca === true || given.self_sign === true || ![given.alternative_names ?? []].flat().length;

/** Only the subject fields that are text pass through `change`. Every other parameter is kept as it is. */
export function mapSubject<Parameters extends object>(parameters: Parameters, change: (text: string) => string) {
  const changed = Object.entries(parameters).flatMap(([name, value]) =>
    isSubjectField(name) && typeof value === "string" ? [[name, change(value)] as const] : [],
  );
  return { ...parameters, ...Object.fromEntries(changed) };
}

// A hex escape counts only for punctuation and non-ASCII text, so that a name such as CORP\42nd stays as it is.
const escapes = String.raw`\\[ \n"#+,;<=>\\]|\\(?:2[023BC]|3[B-E]|5C|[89A-F][0-9A-F])`;
const escapedForm = new RegExp(String.raw`^(?:${escapes}|[^"+,;<>\\])*$`, "i");
const quotedForm = new RegExp(String.raw`^"((?:${escapes}|[^"\\])*)"$`, "i");

/**
 * A subject argument that is escaped or quoted throughout, as a distinguished name would have it, is decoded. Any other
 * argument is the text itself.
 */
export function subjectText(argument: string): string {
  const inQuotes = quotedForm.exec(argument)?.[1];
  // Quotes around text that needs none are part of the text.
  if (inQuotes !== undefined && /[+,;<>\\]|^#/.test(inQuotes)) return withoutEscapes(inQuotes) ?? argument;
  if (escapedForm.test(argument)) return withoutEscapes(argument) ?? argument;
  return argument;
}

/** An argument is escaped only if `subjectText` would otherwise misread it. */
export const subjectArgument = (text: string) => (subjectText(text) === text ? text : escapeSubject(text));

/** The escapes are those of a distinguished name. The result is undefined if the hex escapes are not UTF-8. */
export function withoutEscapes(value: string): string | undefined {
  try {
    return value.replace(/((?:\\[0-9a-f]{2})+)|\\(.)/gis, (_, hex?: string, character = "") =>
      hex ? decodeURIComponent(hex.replaceAll("\\", "%")) : character,
    );
  } catch {
    return undefined;
  }
}

/** The result can stand as one value of a distinguished name. */
export function escapeSubject(text: string): string {
  // Java, which parses the name for CredHub, misreads some doubled backslashes, and drops spaces before a hex escape.
  return text.replace(/^[ #\n]|["+,;<>\\]| (?= *\\)| $/g, (character, index: number) => {
    if (character === "\\") return "\\5C";
    if (character === "\n") return "\\\n";
    return character === " " && /^ *\\/.test(text.slice(index)) ? "\\20" : `\\${character}`;
  });
}
