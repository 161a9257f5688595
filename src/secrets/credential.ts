import { isJsonObject, type Json, type JsonObject, stringifyJson } from "./json.js";
import type { Plaintext } from "./plaintext.js";
import type { VersionRecords } from "./records.js";

export const credentialTypes = ["value", "password", "user", "json", "certificate", "rsa", "ssh"] as const;
export type CredentialType = (typeof credentialTypes)[number];

export const maxSecretBytes = 2 * 2 ** 20;

/** A credential has CredHub's shape: its value is a string for `value` and `password`, and otherwise a document. */
export interface Credential {
  readonly type: CredentialType;
  readonly value: Plaintext<Json>;
}

/** A store reveals these facts about one immutable version, and none of them is its value. */
export interface VersionInfo {
  /** The id names this version alone, and is all that is needed to read it again. */
  readonly id: string;
  /** The name is in the store's own spelling, with a leading slash. */
  readonly name: string;
  readonly createdAt: string;
}

export interface SecretVersion extends Credential, VersionInfo {
  readonly metadata: JsonObject | null;
  /** Vault keeps each record for one version only: the last that was given one. */
  readonly records?: VersionRecords | undefined;
  /** A store that keeps a string value under a key other than `value` names that key here. */
  readonly field?: string;
  /** A store may say whether a certificate was generated. Where it does not, the flag is undefined. */
  readonly generated?: boolean | undefined;
  /** A store that keeps our records in the secret's metadata gives them here as well, as they are stored. */
  readonly marks?: Record<string, string>;
  /** Owned keys may be older than their id and time say, if their earlier versions were pruned without a record. */
  readonly mayBeOlder?: boolean | undefined;
  /** A placeholder is unfilled until it has a value. */
  readonly isUnfilled?: boolean;
  /** If the store is set to delete this version by itself, it will do so at this time. */
  readonly deletedAt?: string | undefined;
}

/** A bare string is wrapped in an object, under the key `field`, so that it can be treated like any other document. */
export function documentOf({ value, field = "value" }: Credential & { field?: string }): Json {
  const stored = value.reveal();
  return typeof stored === "string" ? { [field]: stored } : stored;
}

/** A map of strings is the only metadata that both stores can hold, so any other value becomes JSON text. */
export function metadataText(metadata: JsonObject | null): Record<string, string> {
  return Object.fromEntries(
    Object.entries(metadata ?? {}).map(([key, value]) => [
      key,
      typeof value === "string" ? value : stringifyJson(value),
    ]),
  );
}

export function withLeadingSlash(name: string): string {
  return name.startsWith("/") ? name : `/${name}`;
}

/** A member that is not text gives null, just as an absent one does. */
export function textMember(value: Json, key: string): string | null {
  const member = isJsonObject(value) ? value[key] : null;
  return typeof member === "string" ? member : null;
}
