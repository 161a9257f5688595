import * as v from "valibot";
import { landedReply } from "../../http/transport.js";
import { type Credential, metadataText, type SecretVersion } from "../../secrets/credential.js";
import type { JsonObject } from "../../secrets/json.js";
import type { Recipe } from "../../secrets/recipe.js";
import { recipeKey, rollbackKey } from "../../secrets/records.js";
import { isBookkeepingName } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { causeOf, conflict, hasCode, orForbidden, setByHand } from "../errors.js";
import { generateLocally } from "../local-generation.js";
import { recipeFor, withRecipe } from "../regeneration.js";
import { type Found, hasLanded, requireNoStateKey, requireReplaceable } from "../safeguards.js";
import type { Generator, Store, WriteOptions } from "../store.js";
import type { VaultClient } from "./client.js";
import { hasValue, requireStorable, toData } from "./documents.js";
import type { Locate, Location } from "./mounts.js";
import { type Entry, fetchEntry, foundIn, readableVersion } from "./reads.js";
import { encodeRecords, splitMetadata, stateKeyMark, trashKey, withRoomFor } from "./records.js";
import { encodeTrashRecord, mayHaveTrashBelow, type VersionStatus, versionsIn } from "./removals.js";
import { prepareForKey, roomFor } from "./retention.js";
import { KvSecret, overviewOf } from "./secret.js";
import { parseId, toVersion, type VersionMetadata, versionInfo, versionMetadata } from "./versions.js";

const writeReply = v.object({ data: versionMetadata });

/** What a write must know of the newest version that is there. */
interface Newest {
  version: number;
  custom: Record<string, string>;
  found: Found;
}

function newestIn(location: Location, entry: Entry | undefined): Newest {
  const { version = 0, custom_metadata } = entry?.metadata ?? {};
  return { version, custom: custom_metadata ?? {}, found: foundIn(location, [entry]) };
}

function newestSeen(seen: SecretVersion): Newest {
  const custom = { ...metadataText(seen.metadata), ...seen.marks };
  const found = { versions: [seen], isMarkedAsStateKey: stateKeyMark in custom };
  return { version: parseId(seen.id)?.version ?? 0, custom, found };
}

/**
 * Finds what must change in the metadata so that the next version prunes neither the trash nor what the caller keeps.
 * Most writes need no request for that.
 */
async function protection(secret: KvSecret, { version, custom, found }: Newest, keeps: string[] | undefined) {
  const { name } = secret.location;
  const [current] = found.versions;
  const isTrashLikely = trashKey in custom || (version > 0 && !current);
  const isTrashPossible = current && mayHaveTrashBelow(current) && !isBookkeepingName(name);
  if (!keeps && !isTrashLikely && !isTrashPossible) return {};

  const isRequired = isTrashLikely || (keeps ?? []).length > 0;
  const overview = await (isRequired ? secret.metadata() : orForbidden(secret.metadata()));
  if (!overview) return {};
  const kept = new Set(keeps);
  const isKept = ({ version, created_time }: VersionStatus) => kept.has(versionInfo(name, version, created_time).id);
  const needed = [
    ...versionsIn(overview.removals),
    ...overview.history.filter((status) => status.isReadable && isKept(status)),
  ];
  if (!keeps && needed.length === 0) return {};
  const oldest = needed.reduce((least, status) => Math.min(least, status.version), version + 1);
  return {
    settings: await roomFor(secret, overview, { oldest, newest: version + 1 }),
    isNeeded: needed.length > 0,
    marks: overview.removals.length > 0 && !(trashKey in custom) ? { [trashKey]: encodeTrashRecord([]) } : {},
  };
}

const changes = (custom: Record<string, string>, records: Record<string, string | undefined>) =>
  Object.entries(records).some(([key, text]) => custom[key] !== text);

export function vaultWrites(
  client: VaultClient,
  { locate, locateToRead }: Record<"locate" | "locateToRead", Locate>,
): Pick<Store, "write" | "setMetadata" | "recordRecipe" | "delete" | "erase" | "makeRoom" | "mark"> &
  Omit<Generator, "signerOf"> {
  const locateFor = (name: string, { seen }: WriteOptions) => (seen ? locateToRead : locate)(name);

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

  async function put(location: Location, credential: Credential, options: WriteOptions): Promise<SecretVersion> {
    requireStorable(location.name, credential);
    if (options.stateKey) await prepareForKey(client, location);
    const secret = new KvSecret(client, location);
    const mayBeFirst = options.replaces === null && !options.keeps;
    const written =
      (mayBeFirst && (await create(secret, credential, options))) || (await replace(secret, credential, options));
    const newest = { version: written.version, created: Date.parse(written.created_time) };
    client.ownWrites.note(location.name, { newest, readable: { [written.version]: true } });
    return toVersion(location.name, toData(credential), written);
  }

  /** The records of a first version follow it, since until then the name may prove to be someone else's. */
  async function create(secret: KvSecret, credential: Credential, options: WriteOptions) {
    const written = await checkAndSet(secret.location, credential, 0, options);
    const from = written?.custom_metadata ?? {};
    const records = { ...encodeRecords(options.records ?? {}, 1), ...options.marks };
    if (!written || !changes(from, records)) return written;
    try {
      await secret.mark(records, from);
      return { ...written, custom_metadata: metadataText(withRoomFor(from, records)) };
    } catch (error) {
      // Recording how a secret was generated takes a grant that managing it does not need.
      if (hasCode(error, "forbidden")) return written;
      if (!options.warn) throw error;
      options.warn(`${quoted(secret.location.name)} was written, but its recipe was not recorded. ${causeOf(error)}`);
      return written;
    }
  }

  /** The records go first, so that no failure can leave a version without them. */
  async function replace(secret: KvSecret, credential: Credential, options: WriteOptions): Promise<VersionMetadata> {
    const { location } = secret;
    // Version numbers start again after a secret is deleted, so the whole id is compared before the number is used.
    // A newest version that is deleted counts as no secret.
    const newest = options.seen ? newestSeen(options.seen) : newestIn(location, await secret.entry());
    requireReplaceable(location.name, newest.found, options);
    const { version, custom: from, found } = newest;
    const { settings, marks, isNeeded } = options.stateKey ? {} : await protection(secret, newest, options.keeps);

    const hasRecipe = found.versions[0]?.records?.recipe !== undefined;
    const records = {
      ...marks,
      ...encodeRecords(options.records ?? {}, version + 1, hasRecipe ? version : undefined),
      ...options.marks,
    };
    const to = changes(from, records) ? (current: JsonObject) => withRoomFor(current, records) : undefined;
    const recording = (to || settings) && secret.changeMetadata({ from, to, settings });
    const isRecorded = recording && (await (settings && isNeeded ? recording : orForbidden(recording))) !== null;

    try {
      const written = await checkAndSet(location, credential, version, options);
      if (written) return written;
      throw conflict(location.name, options.replaces);
    } catch (error) {
      // The next version is certainly not ours, so it must not pass for generated.
      if (to && isRecorded && hasCode(error, "conflict", "forbidden", "refused")) await withdraw(secret, newest);
      throw error;
    }
  }

  async function withdraw(secret: KvSecret, { custom }: Newest): Promise<void> {
    const earlier = { [recipeKey]: custom[recipeKey], [rollbackKey]: custom[rollbackKey] };
    const from = (await secret.entry())?.metadata.custom_metadata;
    await secret.changeMetadata({ from, to: (current) => withRoomFor(current, earlier) });
  }

  async function read(name: string): Promise<SecretVersion> {
    const location = await locate(name);
    return readableVersion(location, await fetchEntry(client, location));
  }

  async function generate(name: string, recipe: Recipe, options: WriteOptions): Promise<SecretVersion> {
    const location = await locateFor(name, options);
    const credential = await generateLocally(location.name, recipe, read);
    return put(location, credential, withRecipe(options, recipe));
  }

  async function remove(name: string): Promise<void> {
    const secret = new KvSecret(client, await locate(name));
    // A state key that was restored by hand has no mark, and may lie under a later version.
    const entries = await secret.entries();
    requireNoStateKey(secret.location.name, foundIn(secret.location, entries));
    // Erasing would take along an earlier secret of this name that is in the trash.
    const { history, removals } = overviewOf(entries);
    const trashed = new Set(versionsIn(removals));
    if (trashed.size === 0) return secret.erase();
    await secret.change(
      "destroy",
      history.filter((status) => !trashed.has(status) && !status.destroyed),
    );
  }

  return {
    write: async (name, credential, options) => put(await locateFor(name, options), credential, options),
    generate,

    async regenerate(name, { dryRun } = {}) {
      const location = await locate(name);
      const version = readableVersion(location, await newestUnlessStateKey(location));
      const recipe = await recipeFor(version);
      if (!recipe) throw setByHand(location.name);
      return dryRun ? version : generate(name, recipe, { replaces: version.id, seen: version, metadata: null });
    },

    async setMetadata(name, metadata) {
      const location = await locate(name);
      await new KvSecret(client, location).changeMetadata({
        from: (await newestUnlessStateKey(location))?.metadata.custom_metadata,
        to: (current) => withRoomFor(splitMetadata(metadata).users, splitMetadata(current).records),
      });
    },

    async recordRecipe({ id, name }, recipe) {
      const location = await locate(name);
      const entry = await newestUnlessStateKey(location);
      if (!entry || readableVersion(location, entry).id !== id) throw conflict(location.name, id);
      const records = encodeRecords({ recipe }, entry.metadata.version);
      const secret = new KvSecret(client, location);
      const from = entry.metadata.custom_metadata;
      // A recipe tells later writes that a trash below it would be on record.
      const overview = entry.metadata.version > 1 && !from?.[trashKey] ? await orForbidden(secret.metadata()) : null;
      const marks = overview?.removals.length ? { [trashKey]: encodeTrashRecord([]) } : {};
      await secret.changeMetadata({ from, to: (current) => withRoomFor(current, { ...marks, ...records }) });
    },

    async mark(current, marks) {
      const secret = new KvSecret(client, await locateToRead(current.name));
      await secret.mark(marks, newestSeen(current).custom);
    },

    async makeRoom(current) {
      const secret = new KvSecret(client, await locateToRead(current.name));
      const overview = await orForbidden(secret.metadata());
      const { version } = newestSeen(current);
      const settings = overview && (await roomFor(secret, overview, { oldest: version, newest: version }));
      if (settings) await orForbidden(secret.changeMetadata({ settings }));
    },

    delete: remove,
    erase: async (name) => new KvSecret(client, await locateToRead(name)).erase(),
  };
}
