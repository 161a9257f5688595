import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import { backoff } from "../http/retry.js";
import { documentOf, type SecretVersion } from "../secrets/credential.js";
import type { JsonObject } from "../secrets/json.js";
import { Plaintext } from "../secrets/plaintext.js";
import { recipeRecordSchema, type VersionRecords } from "../secrets/records.js";
import { quoted } from "../secrets/text.js";
import { rotationMarkSchema } from "../stores/abilities.js";
import { hasCode, orForbidden, orMissing, StoreError } from "../stores/errors.js";
import type { CurrentVersion, Store } from "../stores/store.js";

// The record is what we remember about a secret beyond its versions. It is kept in a sibling secret, where an edit of
// the secret's metadata cannot reach it. It holds no value, and nothing that a guess could be checked against.
// This is a stored format, so fields may be added but never changed.

const versionRecords = v.object({ recipe: v.optional(recipeRecordSchema), isRollback: v.optional(v.boolean()) });

/** Of all that a store says about a version, the record keeps only this. */
export const recordsToKeep = ({ recipe, isRollback }: VersionRecords = {}) => ({ recipe, isRollback });

const versionReference = v.object({ id: v.string(), at: v.string() });

const stagedSchema = v.object({
  id: v.string(),
  /** The mark of the published version that this one is to replace. Any other write under the real name ends its wait. */
  replaces: v.string(),
  /** The sibling's version when this entry was written. The staged value is the version after that, if one followed. */
  siblingBefore: v.nullable(v.string()),
  records: versionRecords,
});

/** A secret is staged for as long as its record has this section. Both lists are newest first. */
const stagingSchema = v.object({
  /** A user with two logins takes turns between these. */
  usernames: v.optional(v.array(v.string())),
  waiting: v.array(stagedSchema),
  /** A staged version keeps its id once it is published, and the id then stands for the copy under the real name. */
  published: v.array(v.object({ ...versionReference.entries, copy: v.string(), mark: v.string() })),
});

/** A secret has this section once an apply has handed it to consumers. */
export const deliverySchema = v.union([
  /** This mark says that not all of them have taken a version. `version` is a digest of its id. */
  v.object({ version: v.string(), since: v.string() }),
  /** All of them took the version that was written at this time. */
  v.object({ done: v.string() }),
]);

const ownerSchema = v.object({
  /** The keys, as `formatOwner` writes them. */
  owner: v.string(),
  /** The resource that last took the keys over has this token. */
  token: v.optional(v.string()),
  isRemoved: v.optional(v.boolean()),
  delivery: v.optional(deliverySchema),
  /** The keys were never published, and their staged value is in the trash. */
  hasTrashedStage: v.optional(v.boolean()),
  /** The owner's records describe the value that has this origin. */
  origin: v.optional(v.string()),
  records: v.optional(versionRecords),
  /** The origin of the value that the owner wrote over. */
  previous: v.optional(versionReference),
  /** A command is about to write on top of the `base` version of the map, and its value is to have these records. */
  writing: v.optional(v.object({ base: v.nullable(v.string()), records: versionRecords })),
  /** Trashed keys stay in the last version of the map that held them. The oldest removal comes first. */
  trashed: v.optional(v.array(v.object({ ...versionReference.entries, origin: v.string(), records: versionRecords }))),
});

const keysSchema = v.object({
  /** The origins are true of this version of the map. */
  through: v.nullable(v.string()),
  /** An origin is the version in which some keys got their value. The newest comes first. */
  origins: v.array(
    v.object({
      ...versionReference.entries,
      keys: v.array(v.string()),
      /** This version is the last with their previous value. */
      before: v.optional(v.string()),
    }),
  ),
  owners: v.array(ownerSchema),
});

/** What a resource says of itself, so that commands can act as it would. */
export const resourceSchema = v.object({
  rotate_interval: v.optional(v.string()),
  renew_before: v.optional(v.string()),
  /** The next apply would undo any other value, because of this argument. */
  repairs: v.optional(v.string()),
  /** The resource that recorded these settings has this token. */
  token: v.optional(v.string()),
});

/** A version of a CA that was replaced at a stroke stays in the trust bundle while one of these leaves needs it. */
const replacedSchema = v.object({
  id: v.string(),
  sha256: v.string(),
  leaves: v.array(v.string()),
  /** Its leaves could not all be looked for, so it stays until it expires or is retired. */
  mayHaveOthers: v.optional(v.boolean()),
});

const authoritySchema = v.object({
  /** These secrets were given a certificate by this CA, and the store does not link them to it. */
  leaves: v.optional(v.array(v.string())),
  /** The list is as old as the version whose certificate has this SHA-256. */
  listedSince: v.optional(v.string()),
  /** That version was generated by this recipe. */
  recipe: v.optional(recipeRecordSchema),
  replaced: v.optional(v.array(replacedSchema)),
  /** A copy of the mark of a rotation, with the id of the version that is being replaced and the new one's recipe. */
  transitional: v.optional(
    v.object({ id: v.string(), ...rotationMarkSchema.entries, recipe: v.optional(recipeRecordSchema) }),
  ),
});

const recordSchema = v.object({
  resource: v.optional(resourceSchema),
  delivery: v.optional(deliverySchema),
  staging: v.optional(stagingSchema),
  /** The store could not destroy the versions with these ids. In a map, only the `keys` hold a revoked value. */
  revoked: v.optional(v.array(v.object({ ids: v.array(v.string()), keys: v.optional(v.array(v.string())) }))),
  /** This version was pending when its secret went to the trash. */
  trashed: v.optional(v.object({ ...stagedSchema.entries, isRestoring: v.optional(v.boolean()) })),
  keys: v.optional(keysSchema),
  authority: v.optional(authoritySchema),
});

const storedSchema = v.object({ format: v.literal(3), ...recordSchema.entries });

export type SecretRecord = v.InferOutput<typeof recordSchema>;
export type Staged = v.InferOutput<typeof stagedSchema>;
export type Staging = v.InferOutput<typeof stagingSchema>;
export type KeysRecord = v.InferOutput<typeof keysSchema>;
export type AuthorityRecord = v.InferOutput<typeof authoritySchema>;
export type ReplacedVersion = v.InferOutput<typeof replacedSchema>;
export type OwnerEntry = v.InferOutput<typeof ownerSchema>;

export interface StoredRecord {
  /** This is the sibling's name. */
  name: string;
  version: SecretVersion | null;
  /** The record is undefined if the sibling holds something else. */
  record: SecretRecord | undefined;
}

export interface ReadOptions {
  /** Without this, what the run has read already is not read again. */
  afresh?: boolean | undefined;
}

/** A name that is too long for its suffix has no sibling. */
export async function readSibling(store: Store, name: string, options?: ReadOptions): Promise<CurrentVersion | null> {
  return store.rules.nameFault(name) ? null : orMissing(store.readOnce(name, options));
}

const parsed = new WeakMap<SecretVersion, StoredRecord>();

export const noRecord = (name: string): StoredRecord => ({ name, version: null, record: {} });

export async function readRecord(store: Store, name: string, options?: ReadOptions): Promise<StoredRecord> {
  const version = await readSibling(store, name, options);
  if (!version) return noRecord(name);
  const known = parsed.get(version);
  if (known) return known;
  const result = v.safeParse(storedSchema, documentOf(version));
  const stored = { name, version, record: result.success ? v.parse(recordSchema, result.output) : undefined };
  parsed.set(version, stored);
  return stored;
}

/** An identity may be granted a secret's exact name alone, and must then do without its record. */
export async function readVisibleRecord(store: Store, name: string, options?: ReadOptions): Promise<StoredRecord> {
  return (await orForbidden(readRecord(store, name, options))) ?? noRecord(name);
}

/** Fails with `conflict` if the record has changed since it was read. A record with nothing in it is deleted. */
export async function saveRecord(store: Store, seen: StoredRecord, record: SecretRecord): Promise<StoredRecord> {
  const { name, version } = seen;
  if (!seen.record)
    throw new StoreError(
      "refused",
      `${quoted(name)} is reserved, but holds something else. Move that to another name.`,
    );
  // The round trip drops the members that are undefined.
  const document: JsonObject = JSON.parse(JSON.stringify(record));
  if (isDeepStrictEqual(document, seen.record)) return seen;
  if (Object.keys(document).length === 0) return store.erase(name).then(() => noRecord(name));
  const credential = { type: "json", value: new Plaintext({ format: 3, ...document }) } as const;
  const written = await store.write(name, credential, { replaces: version?.id ?? null, seen: version, metadata: null });
  return { name, version: written, record: JSON.parse(JSON.stringify(record)) };
}

/** Applies `change` to the newest record, however many others write to it meanwhile. */
export function updateRecord(store: Store, name: string, change: (record: SecretRecord) => SecretRecord) {
  return untilWritten(name, async (afresh) => {
    const seen = await readRecord(store, name, { afresh });
    return saveRecord(store, seen, change(seen.record ?? {}));
  });
}

const maxAttempts = 40;

/** Reading again would not resolve this conflict, so `untilWritten` does not retry it. */
export class LastingConflict extends StoreError {
  constructor(message: string) {
    super("conflict", message);
  }
}

/** An attempt is repeated if someone else writes in between, up to a limit. A repeat must read afresh. */
export async function untilWritten<T>(name: string, attempt: (isRepeat: boolean) => Promise<T>): Promise<T> {
  for (let count = 1; count <= maxAttempts; count++) {
    try {
      return await attempt(count > 1);
    } catch (error) {
      if (!hasCode(error, "conflict") || error instanceof LastingConflict) throw error;
    }
    if (count > 1) await sleep(backoff(count - 1, { first: 20, longest: 1000 }));
  }
  throw new StoreError(
    "unavailable",
    `Others wrote to ${quoted(name)} during each of ${maxAttempts} attempts. Run again when it is less busy.`,
  );
}
