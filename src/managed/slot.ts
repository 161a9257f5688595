import type { Credential, SecretVersion } from "../secrets/credential.js";
import type { JsonObject } from "../secrets/json.js";
import type { Recipe } from "../secrets/recipe.js";
import type { RecipeRecord, VersionRecords } from "../secrets/records.js";
import { hasCode, type StoreError } from "../stores/errors.js";
import type { CurrentVersion, Rules, Store, Warn, WriteOptions } from "../stores/store.js";
import type { TrashContents } from "../stores/trash.js";
import type { ReadOptions } from "./record.js";

/** A handle reaches its store through this. */
export interface Access {
  store: Store;
  /** Without this, a step that fails after a write has landed is an error. */
  warn?: Warn | undefined;
  /** Is told of each version of a map that an owner of keys writes. */
  onMerge?: ((replaced: string, written: string) => void) | undefined;
}

/** Tells a resource from one in another state that manages, or once managed, the same secret or keys. */
export interface Ownership {
  /** The resource has this random text in its state. A resource of format 2 has none. */
  token: string | undefined;
  /** The resource is taking the secret or its keys over. */
  isNew?: boolean | undefined;
}

export type RemovalMethod = "delete" | "trash";

export type NewValue = Credential | Recipe;
export const isRecipe = (value: NewValue): value is Recipe => "parameters" in value;

export interface ValueOptions {
  metadata: JsonObject | null;
  records?: VersionRecords | undefined;
  ownership?: Ownership | undefined;
  marks?: WriteOptions["marks"];
  /** A whole map is replaced even if that changes keys which resources own. */
  overridesOwners?: boolean | undefined;
}

/** The rules of the store, as they apply to what one slot holds. */
export type ValueRules = Pick<Rules, "fixesType" | "hasValue" | "requireStorable" | "requireGeneratable">;

export interface Reading {
  current: CurrentVersion | null;
  /** Says why there is no current version. */
  absence?: StoreError | undefined;
}

/** What a slot held when it was read. Each change is made only if it still holds that. */
export interface Contents extends Reading {
  /** The published values, newest first. */
  versions(): AsyncIterable<SecretVersion>;
  write(value: NewValue, options: ValueOptions): Promise<SecretVersion>;
  /** Writes to the sibling `next` instead. */
  stage(next: StagingTarget, value: NewValue, options: ValueOptions): Promise<SecretVersion>;
  /** Records how to rotate a value that the caller did not write, and who owns it now. */
  takeOver(options: { recipe?: RecipeRecord | undefined; ownership?: Ownership | undefined }): Promise<void>;
  /** Fails if `remove` would, before anything else of the secret is touched. */
  requireRemovable(ownership: Ownership | undefined): Promise<void>;
  remove(how: RemovalMethod, ownership: Ownership | undefined): Promise<void>;
}

export interface StagingTarget {
  name: string;
  /** The sibling's current version. */
  seen: SecretVersion | null;
  /** Records the new version. This runs after every check, and before the write. */
  announce(): Promise<void>;
}

/** A slot is where a managed secret's published value lives: under a whole name, in keys of a map, or in a placeholder. */
export interface Slot {
  rules: ValueRules;
  look(options: ReadOptions & { expectsNone?: boolean | undefined }): Promise<Contents>;
  /** Reads a version by an id that `look` or a write gave. */
  version(id: string): Promise<SecretVersion>;
  /** Shows a version of the whole secret, or of a sibling, as the slot's value with this id. */
  present(whole: SecretVersion, origin: { id: string; at: string }): SecretVersion | undefined;
  trash: {
    inspect(): Promise<TrashContents | null>;
    restore(overwrite: boolean): Promise<SecretVersion>;
    restoreAs(otherName: string): Promise<SecretVersion>;
    purge(): Promise<void>;
  };
}

/** Turns a missing value into a result, which keeps the store's reason. */
export function settled(reading: Promise<CurrentVersion>): Promise<Reading> {
  return reading.then(
    (current) => ({ current }),
    (error: unknown) => {
      if (hasCode(error, "not_found", "deleted", "destroyed", "pruned")) return { current: null, absence: error };
      throw error;
    },
  );
}

/** Ends where older versions are out of reach, for a caller to whom that makes no difference. */
export async function* reachable(versions: AsyncIterable<SecretVersion>): AsyncGenerator<SecretVersion> {
  try {
    yield* versions;
  } catch (error) {
    if (!hasCode(error, "pruned")) throw error;
  }
}
