import { isJsonObject, type Json, type JsonObject, stringifyJson } from "./json.js";
import type { Plaintext } from "./plaintext.js";
import type { VersionRecords } from "./records.js";

export const credentialTypes = ["value", "password", "user", "json", "certificate", "rsa", "ssh"] as const;
export type CredentialType = (typeof credentialTypes)[number];

export const maxSecretBytes = 2 * 2 ** 20;

/** A typed value in CredHub's shape: a string for `value` and `password`, otherwise a document. */
export interface Credential {
  readonly type: CredentialType;
  readonly value: Plaintext<Json>;
}

/** What a store reveals about one immutable version, apart from its value. */
export interface VersionInfo {
  /** Names this version alone, and is all that is needed to read it again. */
  readonly id: string;
  /** The store's own spelling, with a leading slash. */
  readonly name: string;
  readonly createdAt: string;
}

export interface SecretVersion extends Credential, VersionInfo {
  readonly metadata: JsonObject | null;
  /** Vault keeps each record for one version only: the last that was given one. */
  readonly records?: VersionRecords | undefined;
  /** The key under which the store keeps a string value, if it is not `value`. */
  readonly field?: string;
  /** Whether a certificate was generated, where the store says. */
  readonly generated?: boolean | undefined;
  /** A write sets this if it expected no secret, and found one whose newest version was deleted. */
  readonly followsDeleted?: boolean;
  /** This is set where the version itself shows that the trash has a record of its secret. */
  readonly hasTrashRecord?: boolean;
  /** Owned keys may be older than their id and time say, if their earlier versions were pruned without a record. */
  readonly mayBeOlder?: boolean | undefined;
  /** A placeholder is unfilled until it has a value. */
  readonly isUnfilled?: boolean;
  /** When the store will delete this version by itself, if ever. */
  readonly deletedAt?: string | undefined;
}

/** The value as a document: a bare string is wrapped in an object. */
export function documentOf({ value, field = "value" }: Credential & { field?: string }): Json {
  const stored = value.reveal();
  return typeof stored === "string" ? { [field]: stored } : stored;
}

/** Metadata as the map of strings that both stores can hold. Other values become JSON text. */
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

/** One member of a structured value, or null if it is absent or not text. */
export function textMember(value: Json, key: string): string | null {
  const member = isJsonObject(value) ? value[key] : null;
  return typeof member === "string" ? member : null;
}
