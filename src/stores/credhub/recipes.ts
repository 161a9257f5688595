import { isIP } from "node:net";
import { isDeepStrictEqual } from "node:util";
import { parseAlternativeName } from "../../secrets/generators/alternative-name.js";
import { defaultKeyUsage } from "../../secrets/key-usage.js";
import { hasSpecials, plainestRules } from "../../secrets/password-rules.js";
import { passwordLength, type Recipe } from "../../secrets/recipe.js";
import { escapeSubject, hasSubject, isSubjectField, mapSubject, subjectLimits } from "../../secrets/subject-text.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../errors.js";

/** CredHub does not know these parameters, and would refuse them even at their defaults. */
const ownParameters = ["key_algorithm", "override_special", "min_upper", "min_lower", "min_numeric", "min_special"];

/** If CredHub cannot generate by a recipe, the value is made in this process and then set on the server. */
export function serverGenerates(recipe: Recipe): boolean {
  if (recipe.type !== "password" && recipe.type !== "user") return (recipe.parameters.key_algorithm ?? "rsa") === "rsa";
  const rules = plainestRules(recipe.parameters);
  const needsOwnRule = Object.entries(rules).some(([name, value]) => value && ownParameters.includes(name));
  return !needsOwnRule && (rules.length ?? 0) <= passwordLength.max;
}

/**
 * Subject fields are escaped before they are sent, because CredHub pastes them into a distinguished name as they are.
 */
export function sentParameters(recipe: Recipe): Recipe["parameters"] {
  // A leaf verifies without key usages, and any that a BOSH manifest does not name would make its converge reissue.
  const isAuthority = recipe.type === "certificate" && recipe.parameters.is_ca;
  const parameters = { ...(isAuthority && { key_usage: defaultKeyUsage(recipe.parameters) }), ...recipe.parameters };
  // CredHub would turn an empty list into an empty extension.
  const isSent = (name: string, value: unknown) => !ownParameters.includes(name) && !isDeepStrictEqual(value, []);
  const known = Object.entries(parameters).filter(([name, value]) => isSent(name, value));
  const specials = hasSpecials(Object.fromEntries(Object.entries(parameters))) ? { include_special: true } : {};
  return mapSubject({ ...Object.fromEntries(known), ...specials }, (text) => {
    const escaped = escapeSubject(text);
    // Escapes count towards CredHub's length limits, and quotes take less room than many of them.
    const quotesAreShorter = text.length + 2 < escaped.length;
    const survivesQuotes = !/["\\]|^[\0- ]|[\0- ]$/.test(text);
    return quotesAreShorter && survivesQuotes ? `"${text}"` : escaped;
  });
}

// To regenerate, CredHub prints the subject and parses it again. Java's parser then drops a leading line break, and
// after any other escape it misjudges a backslash before a separator, which loses the next field or fails.
const misreadOnRegeneration = /^\n|(^ |["+,;<>=#\r\0]).*\\([,;]|$)/s;

const label = "[a-z0-9](?:[a-z0-9_-]{0,61}[a-z0-9])?";
const hostname = new RegExp(String.raw`^(?:${label}\.)*(?!\d)${label}\.?$`, "i");
const wildcard = /^\*?(?:\.[a-z0-9-]+)*$/i;

const isAlternativeName = (name: string) =>
  name.length <= 253 && (isIP(name) !== 0 || hostname.test(name) || wildcard.test(name));

const elsewhere = "Otherwise set keys, so that the provider issues it into a map, or keep it in Vault.";

export function requireGeneratable(name: string, recipe: Recipe): void {
  if (recipe.type !== "certificate") return;
  const refused = (cause: string) => new StoreError("refused", `CredHub cannot generate ${quoted(name)}. ${cause}`);
  if (!serverGenerates(recipe)) {
    throw refused(
      `Its key would be ${recipe.parameters.key_algorithm}, and CredHub holds only RSA keys in a certificate. ` +
        'Set key_algorithm = "rsa", or keep this certificate in Vault.',
    );
  }
  for (const [field, sent] of Object.entries(sentParameters(recipe))) {
    if (!isSubjectField(field) || String(sent).length <= subjectLimits[field]) continue;
    throw refused(
      `Its ${field} has ${String(sent).length} characters once its punctuation is escaped, ` +
        `and CredHub allows ${subjectLimits[field]}. Shorten it.`,
    );
  }
  const unstable = Object.entries(recipe.parameters).find(
    ([field, text]) => isSubjectField(field) && misreadOnRegeneration.test(String(text)),
  );
  if (unstable) {
    throw refused(
      `It would misread ${unstable[0]} whenever it regenerates the certificate. ` +
        "Remove the line break at the start, or the backslash that is at the end or before a comma or semicolon.",
    );
  }
  const invalid = recipe.parameters.alternative_names?.find((candidate) => !isAlternativeName(candidate));
  if (invalid === undefined && hasSubject(recipe.parameters)) return;
  if (invalid === undefined) throw refused(`It needs a subject, so set common_name. ${elsewhere}`);
  if (["uri", "email"].includes(parseAlternativeName(invalid)?.kind ?? "")) {
    throw refused(`Its generator knows no URIs or e-mail addresses, so remove ${quoted(invalid)}. ${elsewhere}`);
  }
  throw refused(
    `It does not take ${quoted(invalid)} as an alternative name. ` +
      "Give an IP address, or a DNS name whose labels start and end with a letter or digit, " +
      "and whose last label starts with a letter. A wildcard can have no underscore and no final dot.",
  );
}
