import { canonicalJson, givenValue } from "../../secrets/canonical.js";
import { type Credential, type CredentialType, documentOf, type SecretVersion } from "../../secrets/credential.js";
import { isJsonObject, type Json } from "../../secrets/json.js";
import { formatOwnedId, type OwnedKeys } from "../../secrets/owned-keys.js";
import { Plaintext } from "../../secrets/plaintext.js";

/** Members are the keys of a map with their values. Undefined stands for a key that is, or is to be, absent. */
export type Members = Map<string, Json | undefined>;

const membersByVersion = new WeakMap<SecretVersion, Members>();

/** A version whose document is not an object, such as a list, has no members. */
export function membersOf(version: SecretVersion): Members {
  const known = membersByVersion.get(version);
  if (known) return known;
  const document = documentOf(version);
  const members: Members = new Map(isJsonObject(document) ? Object.entries(document) : []);
  membersByVersion.set(version, members);
  return members;
}

/** A null counts as no value here, just as it does for a reader's `key`. */
export const memberOf = (version: SecretVersion, key: string) => membersOf(version).get(key) ?? undefined;

export const isSameMember = (one: Json | undefined, other: Json | undefined) =>
  one === other || (one !== undefined && other !== undefined && canonicalJson(one) === canonicalJson(other));

export function asCredential(members: Members): Credential {
  const present = [...members].flatMap(([key, member]): [string, Json][] =>
    member === undefined ? [] : [[key, member]],
  );
  return { type: "json", value: new Plaintext(Object.fromEntries(present)) };
}

export const isText = (type: CredentialType) => type === "value" || type === "password";

/** A key holds the type that is asked for if it can, and otherwise the plainest type that fits. */
function typeOfMember(wanted: CredentialType, member: Json): CredentialType {
  if (typeof member === "string") return isText(wanted) ? wanted : "value";
  return !isText(wanted) && isJsonObject(member) ? wanted : "json";
}

export interface Projection {
  credential: Credential & { field?: string };
  /** The type here is the one that the keys' value turned out to have, which may not be the one that was asked for. */
  owned: OwnedKeys;
  absent: string[];
}

/** A projection shows the owned keys as a secret of their own. There is none if the map has none of the keys. */
export function project(
  member: (key: string) => Json | undefined,
  owned: OwnedKeys,
  leftOut: string[] = [],
): Projection | undefined {
  if ("key" in owned) {
    const value = member(owned.key);
    if (value === undefined) return undefined;
    const type = typeOfMember(owned.type, value);
    const credential = { type, value: new Plaintext(value), field: owned.key };
    return { credential, owned: { ...owned, type }, absent: [] };
  }
  const fields: Members = new Map(
    Object.entries(owned.fields).map(([field, key]) => [field, leftOut.includes(field) ? undefined : member(key)]),
  );
  const absent = [...fields.keys()].filter((field) => fields.get(field) === undefined);
  if (absent.length === fields.size) return undefined;
  return { credential: { ...asCredential(fields), type: owned.type }, owned, absent };
}

export const projectVersion = (version: SecretVersion, owned: OwnedKeys, leftOut?: string[]) =>
  project((key) => memberOf(version, key), owned, leftOut);

/** The credential is spread over the owned keys. A field that has no key is left out. */
export function membersHolding(credential: Credential, owned: OwnedKeys): Members {
  const value = givenValue(credential);
  if ("key" in owned) return new Map([[owned.key, value]]);
  const fields = new Map(isJsonObject(value) ? Object.entries(value) : []);
  return new Map(Object.entries(owned.fields).map(([field, key]) => [key, fields.get(field)]));
}

/** The id and time are those of the keys' origin. What belongs to the secret as a whole comes from `whole`. */
export function ownedVersion(
  { credential, owned, absent }: Projection,
  origin: { id: string; at: string },
  whole: SecretVersion,
): SecretVersion {
  const { name, metadata, deletedAt } = whole;
  const id = formatOwnedId({ origin: origin.id, owned, absent });
  return { ...credential, id, name, createdAt: origin.at, metadata, deletedAt };
}

export const holdSame = (one: SecretVersion | null, other: SecretVersion | null, keys: string[]) =>
  keys.every((key) => isSameMember(one ? memberOf(one, key) : undefined, other ? memberOf(other, key) : undefined));
