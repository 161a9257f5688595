// Finds the value that a placeholder stands for. The rules look only at a secret's keys, so both stores follow them.
import { documentOf, type SecretVersion } from "../credential.js";
import { isJsonObject, type Json, type JsonObject } from "../json.js";
import { keyFault } from "../owned-keys.js";
import { Plaintext } from "../plaintext.js";
import { longestKeptPassword } from "../recipe.js";
import { saltFrom, sha512Crypt } from "../sha512-crypt.js";
import { fingerprintOfSshKey, parseSshKeys } from "../ssh-public-key.js";
import type { Placeholder } from "./placeholders.js";

/** Both maps are keyed by the names that placeholders use. A plain value hides a secret of the same name. */
export interface Sources {
  secrets: ReadonlyMap<string, SecretVersion>;
  vars: ReadonlyMap<string, Json>;
  /** The result will be thrown away, so a password hash, which is slow to make, need only have the right length. */
  isDryRun?: boolean;
}

/** Returns undefined if the name or one of the keys is missing. */
export function valueFor({ name, keys }: Placeholder, { secrets, vars, isDryRun = false }: Sources): Json | undefined {
  if (vars.has(name)) return keys.reduce(memberOf, vars.get(name));
  const version = secrets.get(name);
  if (!version) return undefined;
  const { path, derive } = locate(keys, version);
  const stored = path.reduce<Json | undefined>(memberOf, mapOf(version));
  return derive && typeof stored === "string" ? derive(stored, version, isDryRun) : stored;
}

/** Names the key of the secret's map that a placeholder reads, or none if it takes the whole secret. */
export const keyReadBy = ({ keys }: Placeholder, version: SecretVersion) => locate(keys, version).path[0];

/**
 * Returns the keys that these placeholders read, with their values. There is no such part if they take the whole
 * secret, or if an id could not name one of the keys.
 */
export function usedPart(placeholders: Placeholder[], version: SecretVersion) {
  const map = documentOf(version);
  if (!isJsonObject(map)) return undefined;
  if (Object.keys(map).length === 1 && placeholders.every(({ keys }) => keys.length === 0)) return undefined;
  const members = new Map<string, Json>();
  for (const key of placeholders.map((placeholder) => keyReadBy(placeholder, version))) {
    const member = key === undefined ? undefined : memberOf(map, key);
    if (key === undefined || keyFault(key) || member === undefined || member === null) return undefined;
    members.set(key, member);
  }
  return { keys: [...members.keys()], value: new Plaintext<Json>(Object.fromEntries(members)) };
}

/** A bare string reads as a map with one key, as Vault stores it, so that `((db.password))` finds a password. */
const mapOf = (version: SecretVersion) => documentOf({ field: version.type, ...version });

function memberOf(value: Json | undefined, key: string): Json | undefined {
  if (Array.isArray(value)) return /^-?\d+$/.test(key) ? value.at(Number(key)) : undefined;
  return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

type Derive = (stored: string, version: SecretVersion, isDryRun: boolean) => string | undefined;

/** Gives the path into the secret's map, and for a key that CredHub would compute, how to compute it from there. */
function locate(keys: string[], version: SecretVersion): { path: string[]; derive?: Derive } {
  const [map, [first]] = [mapOf(version), keys];
  if (!isJsonObject(map)) return { path: keys };
  const main = mainKeyOf(map, version);
  if (main !== undefined && (first === undefined || memberOf(map[main], first) !== undefined))
    return { path: [main, ...keys] };
  const derived = keys.length === 1 && first !== undefined && derivedKeys.get(first);
  const isComputed = derived && (memberOf(map, first) ?? null) === null && typeof map[derived.from] === "string";
  return isComputed ? { path: [derived.from], derive: derived.derive } : { path: keys };
}

/** The main key stands for its secret. Concourse gives `value` that role, even beside other keys. */
function mainKeyOf(map: JsonObject, { field = "password" }: SecretVersion): string | undefined {
  if (Object.hasOwn(map, "value")) return "value";
  return Object.keys(map).length === 1 && typeof map[field] === "string" ? field : undefined;
}

const hashes = new WeakMap<SecretVersion, string>();

/** The salt comes from the version's id, so a pinned version always gives the same hash. */
function passwordHash(password: string, version: SecretVersion, isDryRun: boolean): string | undefined {
  // The work grows with the square of the length.
  if (password.length > longestKeptPassword) return undefined;
  const salt = saltFrom(version.name + version.id);
  if (isDryRun) return `$6$${salt}$${".".repeat(86)}`;
  const hash = hashes.get(version) ?? sha512Crypt(password, salt);
  hashes.set(version, hash);
  return hash;
}

const derivedKeys = new Map<string, { from: string; derive: Derive }>([
  ["password_hash", { from: "password", derive: passwordHash }],
  ["public_key_fingerprint", { from: "public_key", derive: (text) => parseSshKeys(text).map(fingerprintOfSshKey)[0] }],
]);
