import type { Credential, SecretVersion } from "../../secrets/credential.js";
import { describeKeys, keyNames, missingKeys, type OwnedKeys } from "../../secrets/owned-keys.js";
import type { Recipe } from "../../secrets/recipe.js";
import { ownerOfNext } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { orMissing, StoreError, setByHand } from "../errors.js";
import { generateLocally, requireLocallyGeneratable } from "../local-generation.js";
import { recipeFor, withRecipe } from "../regeneration.js";
import type { Rules, Store, WriteOptions } from "../store.js";
import { recordAdoption } from "./bookkeeping.js";
import { mergeKeys, type Warn } from "./merge.js";
import { asCredential, isText, membersHolding, noSuchKeys, project, projectVersion } from "./projection.js";
import { ownedReads } from "./reads.js";
import { ownedTrash } from "./trash.js";

function ownedRules(rules: Rules, owned: OwnedKeys): Rules {
  const asMap = (credential: Credential) => asCredential(membersHolding(credential, owned));
  return {
    ...rules,
    fixesType: false,
    numbering: undefined,
    hasValue: (version, credential) =>
      (version.type === credential.type || (isText(version.type) && isText(credential.type))) &&
      rules.hasValue({ ...version, ...asMap(version) }, asMap(credential)),
    roundsNumbers: (credential) => rules.roundsNumbers?.(asMap(credential)) === true,
    requireStorable: (name, credential) => rules.requireStorable?.(name, asMap(credential)),
    requireGeneratable: requireLocallyGeneratable,
  };
}

/** A caller that has no way to warn gets an error instead, so that no caveat goes unseen. */
const throwCaveat: Warn = (caveat) => {
  throw new StoreError("unavailable", caveat);
};

/**
 * In this view, the value of a name is just the owned keys of the map of that name. Each change of those keys is a
 * version. No call changes another key, or the map's metadata.
 */
export function withOwnedKeys(store: Store, owned: OwnedKeys, warn: Warn = throwCaveat): Store {
  const keys = keyNames(owned);
  const reads = ownedReads(store, owned);

  /**
   * A staged version waits only while the published keys have the id that it was staged over. If a person wrote them,
   * that id has no record yet, and would move as soon as their version was pruned.
   */
  async function keepPublishedId(stagedName: string): Promise<void> {
    const name = store.rules.numbering && ownerOfNext(stagedName);
    const published = name && (await orMissing(reads.read(name)));
    if (published) await recordAdoption(store, published, owned);
  }

  async function write(name: string, credential: Credential, { replaces, records }: WriteOptions) {
    const members = membersHolding(credential, owned);
    // A merge would take an empty part of the value for the removal of its key.
    const projection = project((key) => members.get(key) ?? undefined, owned);
    const lacking = projection ? missingKeys(projection) : keys;
    if (lacking.length > 0)
      throw new StoreError("refused", `The value for ${quoted(name)} has nothing to put in ${describeKeys(lacking)}.`);
    await keepPublishedId(name);
    const version = await mergeKeys(store, name, {
      owned: { ...owned, type: isText(credential.type) && isText(owned.type) ? owned.type : credential.type },
      members,
      replaces,
      records,
      warn,
    });
    if (version) return version;
    throw noSuchKeys(name, keys);
  }

  async function generate(name: string, recipe: Recipe, options: WriteOptions): Promise<SecretVersion> {
    const credential = await generateLocally(name, recipe, store.read);
    return write(name, credential, withRecipe(options, recipe));
  }

  async function readUnversioned(name: string): Promise<SecretVersion> {
    const whole = await (store.readUnversioned ?? store.read)(name);
    const projection = projectVersion(whole, owned);
    const missing = projection ? missingKeys(projection) : keys;
    if (!projection || missing.length > 0) throw noSuchKeys(whole.name, missing);
    return { ...whole, ...projection.credential };
  }

  return {
    ...reads,
    owned,
    write,
    readUnversioned,
    list: store.list,
    server: store.server,
    rules: ownedRules(store.rules, owned),
    trash: ownedTrash(store, owned, warn),
    ...(store.rules.numbering && {
      keepId: (version) => recordAdoption(store, version, owned),
      recordRecipe: (version, recipe) => recordAdoption(store, version, owned, { recipe }),
    }),

    async delete(name) {
      const current = await orMissing(reads.read(name));
      const members = new Map(keys.map((key) => [key, undefined]));
      if (current) await mergeKeys(store, name, { owned, members, replaces: current.id, warn });
    },

    generator: {
      generate,
      async regenerate(name) {
        const version = await reads.read(name);
        const recipe = await recipeFor(version);
        if (!recipe) throw setByHand(version.name);
        return generate(name, recipe, { replaces: version.id, metadata: null });
      },
      signerOf: async (name) => (await orMissing(reads.read(name)))?.records?.recipe?.ca,
    },
  };
}
