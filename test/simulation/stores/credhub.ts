import { randomUUID } from "node:crypto";
import { givenValue } from "../../../src/secrets/canonical.js";
import { withLeadingSlash } from "../../../src/secrets/credential.js";
import { Plaintext } from "../../../src/secrets/plaintext.js";
import { withRecords } from "../../../src/secrets/records.js";
import { quoted, timestamp } from "../../../src/secrets/text.js";
import { nameKey } from "../../../src/stores/credhub/reads.js";
import { serverGenerates } from "../../../src/stores/credhub/recipes.js";
import { credhubRules } from "../../../src/stores/credhub/store.js";
import { isUuid } from "../../../src/stores/credhub/versions.js";
import { foreignVersion, StoreError, setByHand, tooFarBack } from "../../../src/stores/errors.js";
import { generateLocally } from "../../../src/stores/local-generation.js";
import { recipeFor, withRecipe } from "../../../src/stores/regeneration.js";
import * as safeguards from "../../../src/stores/safeguards.js";
import { trashByCopying } from "../../../src/stores/trash/by-copying.js";

/** As in CredHub, a secret keeps one type, each version has its own metadata, and names ignore case. */
export function memoryCredhub(clock) {
  /** A secret's entries come newest first. An entry is a version, with its recipe and its signer if it has them. */
  const secrets = new Map();
  const absent = (subject) =>
    new StoreError("not_found", `${subject} does not exist, or this identity may not read it.`);

  function entriesOf(name) {
    if (secrets.has(nameKey(name))) return secrets.get(nameKey(name));
    throw absent(`The secret ${quoted(withLeadingSlash(name))}`);
  }
  const read = (name) => entriesOf(name)[0].version;
  const versions = () => [...secrets.values()].flatMap((entries) => entries.map(({ version }) => version));

  function put(name, { type, value }, options, origin) {
    const { metadata } = options;
    const entries = secrets.get(nameKey(name)) ?? [];
    const current = entries[0]?.version;
    safeguards.requireReplaceable(name, { versions: current ? [current] : [] }, options);
    if (current && current.type !== type)
      throw new StoreError("refused", `The type of ${quoted(current.name)} cannot be modified.`);
    const version = {
      id: randomUUID(),
      name: current?.name ?? withLeadingSlash(name),
      createdAt: timestamp(clock.now()),
      type,
      value,
      metadata: Object.keys(metadata ?? {}).length > 0 ? metadata : null,
      ...withRecords(options.records),
      generated: type === "certificate" ? origin.recipe !== undefined : undefined,
    };
    secrets.set(nameKey(name), [{ version, ...origin }, ...entries]);
    return version;
  }

  function write(name, credential, options) {
    const given = givenValue(credential);
    if (credential.type !== "certificate" || !given.ca_name)
      return put(name, { ...credential, value: new Plaintext(given) }, options, {});
    const { ca_name, ...parts } = given;
    const authority = read(ca_name);
    const value = new Plaintext({ ...parts, ca: authority.value.reveal().certificate });
    return put(name, { ...credential, value }, options, { signer: authority.name });
  }

  async function generate(name, recipe, options) {
    if (!serverGenerates(recipe)) credhubRules.requireGeneratable(name, recipe);
    const credential = await generateLocally(name, recipe, read);
    if (!serverGenerates(recipe)) return put(name, credential, withRecipe(options, recipe), {});
    return put(name, credential, options, { recipe, signer: recipe.parameters.ca && read(recipe.parameters.ca).name });
  }

  return {
    versions,
    readable: versions,
    current: (name) => secrets.get(nameKey(name))?.[0].version,
    rules: credhubRules,
    trashOf: (store) => trashByCopying(store),
    calls: {
      read,
      write,
      generate,

      readVersion(id, name) {
        if (!isUuid(id)) throw new StoreError("refused", "A CredHub version id is a UUID.");
        const version = versions().find((candidate) => candidate.id === id.toLowerCase());
        if (!version) throw absent(`The version ${quoted(id)}`);
        if (name !== undefined && nameKey(name) !== nameKey(version.name)) throw foreignVersion(version.name, name);
        return version;
      },

      readBack(name, steps) {
        const entries = entriesOf(name);
        if (steps >= entries.length) throw tooFarBack(withLeadingSlash(name), entries.length - 1, steps);
        return entries[steps].version;
      },

      history: (name, limit) =>
        entriesOf(name)
          .slice(0, limit)
          .map(({ version }, age) => {
            const { id, name, createdAt } = version;
            return { id, name, createdAt, status: age === 0 ? "current" : "previous", version };
          }),

      list: (path) =>
        [...secrets.keys()]
          .filter((key) => key.startsWith(nameKey(path).replace(/\/?$/, "/")))
          .map((key) => read(key).name)
          .sort(),

      async regenerate(name) {
        const [{ version, recipe: followed }] = entriesOf(name);
        const recipe = (await recipeFor(version)) ?? followed;
        safeguards.requireNoStateKey(name, { versions: [version] });
        if (!recipe) throw setByHand(version.name);
        return generate(name, recipe, { replaces: version.id, metadata: version.metadata });
      },

      signerOf: (name) => secrets.get(nameKey(name))?.[0].signer,

      delete(name) {
        safeguards.requireNoStateKey(name, {
          versions: (secrets.get(nameKey(name)) ?? []).map(({ version }) => version),
        });
        secrets.delete(nameKey(name));
      },
    },
  };
}
