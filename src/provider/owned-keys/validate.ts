import type { Diagnostics } from "../../framework/diagnostics.js";
import type { CredentialType } from "../../secrets/credential.js";
import { fieldsOfType, isOptionalField, keyFault } from "../../secrets/owned-keys.js";
import { quoted } from "../../secrets/text.js";

/** The fields are formatted as Markdown, for a reference page. */
export const listFields = (fields: readonly string[]) => fields.map((field) => `\`${field}\``).join(", ");

/** A resource that left out a field would generate it and then throw it away. */
export const requiredFields = (type: CredentialType) =>
  (fieldsOfType[type] ?? []).filter((field) => !isOptionalField(type, field));

/** Without `allowed`, a field may have any name that is usable as a key. */
export function validateKeys(
  keys: Record<string, string>,
  { allowed, required = [] }: { allowed: readonly string[] | undefined; required?: string[] },
  report: Diagnostics,
): void {
  const invalid = (detail: string) => report.error("Invalid keys", detail, ["keys"]);
  const entries = Object.entries(keys);
  if (entries.length === 0) invalid("It is empty. Give each field's key, or remove keys.");
  for (const [index, [field, key]] of entries.entries()) {
    const fault = keyFault(key);
    const isField = allowed ? allowed.includes(field) : !keyFault(field);
    if (!isField)
      invalid(`${quoted(field)} is no field here. Write FIELD = "KEY"${allowed ? `, for ${allowed.join(", ")}` : ""}.`);
    else if (fault) invalid(`The key for ${quoted(field)} is not usable. ${fault}`);
    else if (entries.findIndex((entry) => entry[1] === key) < index)
      invalid(`Two fields have the key ${quoted(key)}. Give each its own.`);
  }
  const lacking = required.filter((field) => !Object.hasOwn(keys, field));
  if (entries.length > 0 && lacking.length > 0) invalid(`Give a key for ${lacking.join(" and ")} too.`);
}
