import { documentOf, textMember } from "../../secrets/credential.js";
import { isJsonObject, type Json, stringifyJson } from "../../secrets/json.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import type { Store } from "../../stores/store.js";
import { readValue } from "../../stores/unversioned.js";

/** `NAME` is a whole secret, and `NAME#KEY` one of its fields. */
export async function readReference(store: Store, reference: string): Promise<Json> {
  const [, name = reference, key] = /^(.+)#([^#]+)$/.exec(reference) ?? [];
  const version = await readValue(store, name);
  if (key === undefined) return version.value.reveal();
  const document = documentOf(version);
  const field = isJsonObject(document) && Object.hasOwn(document, key) ? document[key] : undefined;
  if (field === undefined)
    throw new UserError(`${quoted(name)} has no field ${quoted(key)}. Check the spelling, which is case-sensitive.`);
  return field;
}

const numericEscapes: Record<string, string> = { "\\b": "\\u0008", "\\f": "\\u000c", $: "\\u0024", "%": "\\u0025" };

/**
 * The quoted text must read the same as JSON and as HCL. OpenTofu parses a typed variable as HCL, which expands `${`
 * and knows no \b or \f. An escaped backslash is matched only so that a "b" or an "f" after it is left alone.
 */
const jsonAndHcl = (text: string) =>
  JSON.stringify(text).replace(/\\[\\bf]|[$%](?=\{)/g, (match) => numericEscapes[match] ?? match);

export function variableText(value: Json, reference: string): string {
  if (typeof value !== "string") return stringifyJson(value, { string: jsonAndHcl });
  if (value.includes("\0"))
    throw new UserError(`${quoted(reference)} holds a NUL character, which no variable can carry. Store it in base64.`);
  return value;
}

/** A field's name matches whatever its case, its underscores or an "aws" before it. */
function awsField(value: Json, ...names: string[]): string | undefined {
  const keys = Object.keys(isJsonObject(value) ? value : {});
  return keys
    .filter((key) => names.includes(key.toLowerCase().replace(/^aws|_/g, "")))
    .map((key) => textMember(value, key)?.trim())
    .find(Boolean);
}

export function awsCredentials(value: Json, reference: string): Record<string, string> {
  const id = awsField(value, "accesskeyid", "accesskey", "username");
  const secret = awsField(value, "secretaccesskey", "secretkey", "password");
  // Terragrunt would only warn about an empty field, and go on with the ambient credentials.
  if (!id || !secret) throw new UserError(`${quoted(reference)} needs the fields access_key_id and secret_access_key.`);
  return { ACCESS_KEY_ID: id, SECRET_ACCESS_KEY: secret, SESSION_TOKEN: awsField(value, "sessiontoken") ?? "" };
}

export function awsRole(
  value: Json,
  reference: string,
): { roleARN: string; roleSessionName: string; duration: number } {
  const roleARN = (typeof value === "string" ? value : textMember(value, "role_arn"))?.trim();
  if (!roleARN?.startsWith("arn:"))
    throw new UserError(`${quoted(reference)} must hold a role's ARN, as its value or in the field role_arn.`);
  return { roleARN, roleSessionName: textMember(value, "session_name") ?? "terragrunt", duration: 3600 };
}
