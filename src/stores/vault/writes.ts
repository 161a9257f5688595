import * as v from "valibot";
import { landedReply } from "../../http/transport.js";
import { type Credential, type SecretVersion, textMember } from "../../secrets/credential.js";
import type { JsonObject } from "../../secrets/json.js";
import { Plaintext } from "../../secrets/plaintext.js";
import type { Recipe } from "../../secrets/recipe.js";
import { isStateKey } from "../../secrets/state-key.js";
import { quoted } from "../../secrets/text.js";
import { conflict, hasCode, StoreError, setByHand, stateKeyProtected } from "../errors.js";
import type { Store, WriteOptions } from "../store.js";
import type { VaultClient } from "./client.js";
import { fromData, holds, requireStorable, toData } from "./documents.js";
import { prepareForKey } from "./key-retention.js";
import type { Locate, Location } from "./mounts.js";
import { type Entry, fetchEntry, live } from "./reads.js";
import { recordRecipe } from "./recipes.js";
import { recipeFor } from "./regeneration.js";
import { wasTrashed } from "./trash-record.js";
import {
  recipeKey,
  splitMetadata,
  stateKeyMark,
  toVersion,
  type VersionMetadata,
  versionInfo,
  versionMetadata,
} from "./versions.js";

const writeReply = v.object({ data: versionMetadata });

type Written = VersionMetadata & { followsDeleted: boolean };

function result({ name }: Location, credential: Credential, written: Written): SecretVersion {
  return { ...toVersion(name, toData(credential), written), followsDeleted: written.followsDeleted };
}

export function vaultWrites(
  client: VaultClient,
  locate: Locate,
): Pick<Store, "write" | "generate" | "regenerate" | "setMetadata" | "delete"> {
  /** Resolves with nothing if `cas` is no longer the current version. */
  async function checkAndSet(
    location: Location,
    credential: Credential,
    cas: number,
  ): Promise<VersionMetadata | undefined> {
    let mayHaveLanded = false;
    async function readBack(): Promise<VersionMetadata | undefined> {
      mayHaveLanded = true;
      const next = await fetchEntry(client, location, cas + 1).catch((error: unknown) => {
        if (!hasCode(error, "forbidden")) throw error;
      });
      return next?.data && holds(live(location, next), credential) ? next.metadata : undefined;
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
    if (reply.status === 400 && reply.body.includes("check-and-set parameter did not match"))
      return mayHaveLanded ? readBack() : undefined;
    return client.parse(writeReply, client.check(reply, call)).data;
  }

  /** The newest version, unless it is a state key that the caller has no business with. */
  async function unprotected(location: Location, stateKey = false): Promise<Entry | undefined> {
    const entry = await fetchEntry(client, location);
    const isKey = entry?.metadata.custom_metadata?.[stateKeyMark] || (entry?.data && isStateKey(fromData(entry.data)));
    if (isKey && !stateKey) throw stateKeyProtected(location.name);
    return entry;
  }

  async function put(
    location: Location,
    credential: Credential,
    { replaces, stateKey }: WriteOptions,
  ): Promise<Written> {
    requireStorable(location.name, credential);
    if (stateKey) await prepareForKey(client, location);
    const created = replaces === null ? await checkAndSet(location, credential, 0) : undefined;
    if (created) return { ...created, followsDeleted: false };

    // A number alone could be that of a secret that was deleted and written again. A deleted version counts as absent.
    const current = await unprotected(location, stateKey);
    const currentId = current?.data
      ? versionInfo(location.name, current.metadata.version, current.metadata.created_time).id
      : null;
    const written =
      current && currentId === replaces && (await checkAndSet(location, credential, current.metadata.version));
    if (!written) throw conflict(location.name, replaces);
    return { ...written, followsDeleted: !current.data && !wasTrashed(current.metadata) };
  }

  async function signingKeyFor(recipe: Recipe): Promise<{ certificate: string; privateKey: string } | undefined> {
    if (recipe.type !== "certificate" || !recipe.parameters.ca) return undefined;
    const location = await locate(recipe.parameters.ca);
    const authority = live(location, await fetchEntry(client, location)).value.reveal();
    const [certificate, privateKey] = [textMember(authority, "certificate"), textMember(authority, "private_key")];
    if (certificate && privateKey) return { certificate, privateKey };
    throw new StoreError(
      "refused",
      `${quoted(location.name)} cannot sign: it lacks a certificate or a private_key. Set ca to a stored CA.`,
    );
  }

  async function make(name: string, recipe: Recipe): Promise<Credential> {
    const { generate } = await import("../../secrets/generators/generate.js");
    const { GenerationError } = await import("../../secrets/generators/error.js");
    try {
      return { type: recipe.type, value: new Plaintext(await generate(recipe, await signingKeyFor(recipe))) };
    } catch (error) {
      throw error instanceof GenerationError
        ? new StoreError("refused", `Cannot generate ${quoted(name)}. ${error.message}`)
        : error;
    }
  }

  const postMetadata = (location: Location, custom_metadata: JsonObject) =>
    client.expect({ method: "POST", path: location.at("metadata"), body: { custom_metadata } });

  async function generate(name: string, recipe: Recipe, options: WriteOptions): Promise<SecretVersion> {
    const location = await locate(name);
    const credential = await make(location.name, recipe);
    const written = await put(location, credential, options);
    // The secret is in place, and must be reported. Without this record, "credhub-tf rotate" refuses it and says why.
    await postMetadata(location, { ...written.custom_metadata, [recipeKey]: recordRecipe(recipe, written) }).catch(
      () => {},
    );
    return result(location, credential, written);
  }

  return {
    async write(name, credential, options): Promise<SecretVersion> {
      const location = await locate(name);
      return result(location, credential, await put(location, credential, options));
    },

    generate,

    async regenerate(name) {
      const location = await locate(name);
      const entry = await unprotected(location);
      const version = live(location, entry);
      const recipe = entry && (await recipeFor(version, entry.metadata));
      if (!recipe) throw setByHand(location.name);
      return generate(name, recipe, { replaces: version.id, metadata: null });
    },

    async setMetadata(name, metadata) {
      const location = await locate(name);
      const { records } = splitMetadata((await unprotected(location))?.metadata.custom_metadata);
      await postMetadata(location, { ...splitMetadata(metadata).users, ...records });
    },

    async delete(name) {
      const location = await locate(name);
      // A key that was restored by hand has no mark, and may lie under a later version. An absent version ends the search.
      for (let version = ((await unprotected(location))?.metadata.version ?? 0) - 1; version > 0; version--) {
        const earlier = await fetchEntry(client, location, version);
        if (!earlier) break;
        if (earlier.data && isStateKey(fromData(earlier.data))) throw stateKeyProtected(location.name);
      }
      await client.expect({ method: "DELETE", path: location.at("metadata") });
    },
  };
}
