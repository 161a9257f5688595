import * as v from "valibot";
import { landedReply } from "../../http/transport.js";
import type { Credential, SecretVersion } from "../../secrets/credential.js";
import type { Recipe } from "../../secrets/recipe.js";
import type { VersionRecords } from "../../secrets/records.js";
import { nextNameOf } from "../../secrets/reserved-names.js";
import { conflict, orForbidden, setByHand } from "../errors.js";
import { generateLocally } from "../local-generation.js";
import { recipeFor, withRecipe } from "../regeneration.js";
import { hasLanded, requireNoStateKey, requireReplaceable } from "../safeguards.js";
import type { Generator, Store, WriteOptions } from "../store.js";
import type { VaultClient } from "./client.js";
import { hasValue, requireStorable, toData } from "./documents.js";
import { prepareForKey } from "./key-retention.js";
import { changeMetadata } from "./metadata-writes.js";
import type { Locate, Location } from "./mounts.js";
import { type Entry, fetchEntry, foundIn, readableVersion } from "./reads.js";
import { encodeRecords } from "./records.js";
import { wasTrashed } from "./trash-record.js";
import { numbersOf, TrashVersions } from "./trash-versions.js";
import { splitMetadata, toVersion, transitionalKey, type VersionMetadata, versionMetadata } from "./versions.js";

const writeReply = v.object({ data: versionMetadata });

type Written = VersionMetadata & { followsDeleted: boolean };

export function vaultWrites(
  client: VaultClient,
  locate: Locate,
): Pick<Store, "write" | "setMetadata" | "recordRecipe" | "delete"> & Omit<Generator, "signerOf"> {
  /** The result is undefined if `cas` is no longer the current version. */
  async function checkAndSet(
    location: Location,
    credential: Credential,
    cas: number,
    options: WriteOptions,
  ): Promise<VersionMetadata | undefined> {
    let mayHaveLanded = false;
    async function readBack(): Promise<VersionMetadata | undefined> {
      mayHaveLanded = true;
      const next = await orForbidden(fetchEntry(client, location, cas + 1));
      const successor = next?.data ? readableVersion(location, next) : undefined;
      return hasLanded(successor, (version) => hasValue(version, credential), options) ? next?.metadata : undefined;
    }
    const call = {
      method: "POST",
      path: location.at("data"),
      body: { data: toData(credential), options: { cas } },
      async beforeRepeat() {
        const data = await readBack();
        return data && landedReply(JSON.stringify({ data }));
      },
    };
    const reply = await client.send(call);
    if (reply.status !== 400 || !reply.body.includes("check-and-set parameter did not match"))
      return client.parse(writeReply, client.check(reply, call)).data;
    if (!mayHaveLanded) return undefined;
    // The refusal proves that a later version exists, which a standby node may not show yet.
    client.ownWrites.note(location.name, { newest: { version: cas + 1 } });
    return readBack();
  }

  async function newestUnlessStateKey(location: Location): Promise<Entry | undefined> {
    const entry = await fetchEntry(client, location);
    requireNoStateKey(location.name, foundIn(location, [entry]));
    return entry;
  }

  /** The result is the custom metadata that the secret has once the records are added. */
  async function annotate(location: Location, { version, custom_metadata }: VersionMetadata, records: VersionRecords) {
    const entries = encodeRecords(records, version);
    const to = (current: Record<string, string>) => ({ ...current, ...entries });
    if (Object.keys(entries).length > 0) await changeMetadata(client, location, { from: custom_metadata, to });
    return to(custom_metadata ?? {});
  }

  async function put(location: Location, credential: Credential, options: WriteOptions): Promise<SecretVersion> {
    const { followsDeleted, ...written } = await createOrReplace(location, credential, options);
    const { version, created_time } = written;
    const newest = { version, created: Date.parse(created_time) };
    client.ownWrites.note(location.name, { newest, readable: { [version]: true } });
    const { records = {} } = options;
    const custom_metadata = await annotate(location, written, records).catch((error: unknown) => {
      // A staged version counts for nothing without its record.
      if (records.stagedOver) throw error;
      // Any other version is in place, so the caller must get it. If it lacks its recipe, "credhub-tf rotate" refuses
      // it and says why.
      return written.custom_metadata;
    });
    return { ...toVersion(location.name, toData(credential), { ...written, custom_metadata }), followsDeleted };
  }

  async function createOrReplace(location: Location, credential: Credential, options: WriteOptions): Promise<Written> {
    requireStorable(location.name, credential);
    if (options.stateKey) await prepareForKey(client, location);
    const created = options.replaces === null ? await checkAndSet(location, credential, 0, options) : undefined;
    if (created) return { ...created, followsDeleted: false };

    // Version numbers start again after a secret is deleted, so the whole id is compared before the number is used.
    // A newest version that is deleted counts as no secret.
    const current = await fetchEntry(client, location);
    requireReplaceable(location.name, foundIn(location, [current]), options);
    const written = current && (await checkAndSet(location, credential, current.metadata.version, options));
    if (!written) throw conflict(location.name, options.replaces);
    return { ...written, followsDeleted: !current.data && !wasTrashed(current.metadata) };
  }

  async function read(name: string): Promise<SecretVersion> {
    const location = await locate(name);
    return readableVersion(location, await fetchEntry(client, location));
  }

  async function generate(name: string, recipe: Recipe, options: WriteOptions): Promise<SecretVersion> {
    const location = await locate(name);
    const credential = await generateLocally(location.name, recipe, read);
    return put(location, credential, withRecipe(options, recipe));
  }

  async function remove(name: string): Promise<void> {
    const location = await locate(name);
    const secret = new TrashVersions(client, location);
    const newest = await secret.newest();
    // A state key that was restored by hand has no mark, and may lie under a later version.
    const entries = newest ? await secret.all(newest) : [];
    requireNoStateKey(location.name, foundIn(location, entries.toReversed()));
    // A CA that is being rotated has its next version, with the private key, under another name.
    if (newest?.metadata.custom_metadata?.[transitionalKey]) await remove(nextNameOf(location.name));

    // Deleting the metadata would take along an earlier secret of this name that is in the trash.
    const trashed = newest ? numbersOf(await secret.trashed(newest)) : [];
    const others = entries.filter(({ metadata }) => !trashed.includes(metadata.version));
    if (trashed.length === 0) await secret.erase();
    else if (others.length > 0) await secret.change("destroy", others);
  }

  return {
    write: async (name, credential, options) => put(await locate(name), credential, options),
    generate,

    async regenerate(name) {
      const location = await locate(name);
      const version = readableVersion(location, await newestUnlessStateKey(location));
      const recipe = await recipeFor(version);
      if (!recipe) throw setByHand(location.name);
      return generate(name, recipe, { replaces: version.id, metadata: null });
    },

    async setMetadata(name, metadata) {
      const location = await locate(name);
      await changeMetadata(client, location, {
        from: (await newestUnlessStateKey(location))?.metadata.custom_metadata,
        to: (current) => ({ ...splitMetadata(metadata).users, ...splitMetadata(current).records }),
      });
    },

    async recordRecipe({ id, name }, recipe) {
      const location = await locate(name);
      const entry = await newestUnlessStateKey(location);
      if (!entry || readableVersion(location, entry).id !== id) throw conflict(location.name, id);
      await annotate(location, entry.metadata, { recipe });
    },

    delete: remove,
  };
}
