// A source is a state's address as the user typed it, credentials included. Only `nameOf` is fit to be shown.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { EncryptionError } from "../../encryption/errors.js";
import { quoted } from "../../secrets/text.js";
import { withoutCredentials } from "../../secrets/url-text.js";

type AddressKind = "file" | "http" | "s3" | "postgres";

const kinds = new Map<string, AddressKind>([
  ["http", "http"],
  ["https", "http"],
  ["s3", "s3"],
  ["postgres", "postgres"],
  ["postgresql", "postgres"],
]);

/** PostgreSQL's other form of address, such as `host=db password=x`, may hold a password and is never shown. */
const isKeywordString = (source: string) => /(^|\s)password\s*=|^\s*(host|user|dbname)\s*=.*\s\w+\s*=/.test(source);

/** A name such as `a:b@c/d` is taken for a URL with credentials, unless its folder exists on disk. */
const isUrlWithoutScheme = (source: string) => withoutCredentials(source) !== source && !existsSync(dirname(source));

/** A mistyped URL counts as a URL too. If it were taken for a file's path, it would be printed, or even created. */
export const isUrl = (source: string) =>
  /:\/\/|^\W*(s3|postgres(ql)?|https?):/i.test(source) || isKeywordString(source) || isUrlWithoutScheme(source);

export function kindOf(source: string): AddressKind {
  if (!isUrl(source)) return "file";
  const scheme = /^\s*([a-z][\w+.:-]{0,30}):\/\//i.exec(source)?.[1];
  const kind = scheme && kinds.get(scheme.toLowerCase());
  if (kind) return kind;
  const cause = scheme ? `The scheme ${quoted(scheme)} is not supported` : "It is not a valid URL";
  throw new EncryptionError(
    `${cause}. Give a file's path, or a URL that starts with https://, http://, s3:// or postgres://, without quotes.`,
  );
}

/** In `?password=a#b`, nothing tells a workspace from the rest of the password. */
export const hasHashAfterPassword = (source: string) => /password=[^&#]*#/i.test(source);

/** A source is shown without its credentials. A PostgreSQL address keeps its workspace, where that is safe. */
export function nameOf(source: string): string {
  if (isKeywordString(source)) return "the connection string";
  if (!isUrl(source)) return existsSync(source) ? source : withoutCredentials(source);
  const name = withoutCredentials(source.trim());
  const endsInUserPart = name.endsWith("…") && !source.includes("@");
  if (endsInUserPart || hasHashAfterPassword(source)) return name;
  const workspace = /^\s*postgres[^#]*(#[^#@?&]+)$/i.exec(source)?.[1] ?? "";
  return name.endsWith(workspace) ? name : name + workspace;
}

/** Hosts accept the names that need no escaping in a URL's path. */
export function requireWorkspaceName(name: string): string {
  if (/^[\w.~$&+=:@-]+$/.test(name) && !/^\.\.?$/.test(name)) return name;
  throw new EncryptionError(`${quoted(name)} cannot be a workspace's name. Use letters, digits, "-", "_" and ".".`);
}

/** An unknown setting is not named, because no part of a query is ever shown. */
export function requireKnownSettings(query: URLSearchParams, known: readonly string[]): void {
  const matches = (name: string, pattern: string) =>
    pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
  if ([...query.keys()].every((name) => known.some((pattern) => matches(name, pattern)))) return;
  throw new EncryptionError(`The URL's query has a setting that is not supported. It may have: ${known.join(", ")}.`);
}

/** An empty value is most likely an unset variable, and the default of these settings would lead to other states. */
export function requireValues(query: URLSearchParams, names: readonly string[]): void {
  const empty = names.find((name) => query.get(name)?.trim() === "");
  if (empty) throw new EncryptionError(`The URL's ${empty} is empty. Give it a value, or leave it out.`);
}
