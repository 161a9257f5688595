import { mapValues } from "../../../src/framework/values.js";
import { withLeadingSlash } from "../../../src/secrets/credential.js";
import { withRecords } from "../../../src/secrets/records.js";
import { quoted } from "../../../src/secrets/text.js";
import { conflict, foreignVersion, StoreError, setByHand, tooFarBack } from "../../../src/stores/errors.js";
import { generateLocally } from "../../../src/stores/local-generation.js";
import { recipeFor, withRecipe } from "../../../src/stores/regeneration.js";
import * as safeguards from "../../../src/stores/safeguards.js";
import { inTrash } from "../../../src/stores/trash/errors.js";
import { fromData, requireStorable, toData } from "../../../src/stores/vault/documents.js";
import { decodeRecords, encodeRecords } from "../../../src/stores/vault/records.js";
import { vaultRules } from "../../../src/stores/vault/store.js";
import { parseId, versionInfo } from "../../../src/stores/vault/versions.js";
import { memoryVaultTrash } from "./vault-trash.js";

/**
 * As in Vault, a type follows from the keys, metadata belongs to the whole secret, a version can be soft-deleted, and
 * only the newest versions are kept.
 */
export function memoryVault(clock, { maxVersions = 10 } = {}) {
  /** Each secret has its metadata, its records and its entries, which come newest first. */
  const secrets = new Map();
  const pruned = [];
  let writes = 0;

  const find = (name) => secrets.get(withLeadingSlash(name));
  const absent = (name) => new StoreError("not_found", `The secret ${quoted(withLeadingSlash(name))} does not exist.`);

  function entriesOf(name) {
    if (!find(name)) throw absent(name);
    return find(name).entries;
  }

  function live({ version, number, status }) {
    if (status === "trashed") throw inTrash(`Version ${number} of ${quoted(version.name)}`, version.name);
    if (status !== "live") throw new StoreError(status, `Version ${number} of ${quoted(version.name)} was ${status}.`);
    const { metadata, records } = find(version.name);
    return { ...version, metadata, ...withRecords(decodeRecords(records, number)) };
  }

  const read = (name) => live(entriesOf(name)[0]);
  const current = (name) => (find(name)?.entries[0].status === "live" ? read(name) : undefined);

  function numbered(name, number) {
    const entry = entriesOf(name).find((candidate) => candidate.number === number);
    if (entry) return entry;
    const code = number < entriesOf(name)[0].number ? "pruned" : "not_found";
    throw new StoreError(code, `Version ${number} of ${quoted(name)} does not exist.`);
  }

  function put(given, credential, options) {
    const name = withLeadingSlash(given);
    requireStorable(name, credential);
    const before = current(name);
    safeguards.requireReplaceable(name, { versions: before ? [before] : [] }, options);
    const secret = find(name) ?? { metadata: null, records: {}, entries: [] };
    const number = (secret.entries[0]?.number ?? 0) + 1;
    // The count stands in for Vault's nanoseconds, which keep the ids of two secrets of one name apart.
    const created = new Date(clock.now()).toISOString().replace("Z", `${String(++writes).padStart(6, "0")}Z`);
    const version = { ...versionInfo(name, number, created), ...fromData(toData(credential)) };
    const followsDeleted = ["deleted", "destroyed"].includes(secret.entries[0]?.status);
    secret.entries.unshift({ version, number, status: "live" });
    Object.assign(secret.records, encodeRecords(options.records ?? {}, number));
    for (const dropped of secret.entries.splice(maxVersions)) pruned.push(dropped.version);
    secrets.set(name, secret);
    return { ...read(name), followsDeleted };
  }

  async function generate(name, recipe, options) {
    return put(name, await generateLocally(name, recipe, read), withRecipe(options, recipe));
  }

  function requireNoStateKey(name) {
    safeguards.requireNoStateKey(name, { versions: (find(name)?.entries ?? []).map(({ version }) => version) });
  }

  function remove(name) {
    requireNoStateKey(name);
    secrets.delete(withLeadingSlash(name));
  }

  const versionsWith = (isWanted) =>
    [...secrets.values()].flatMap(({ entries }) =>
      entries.filter(({ status }) => isWanted(status)).map(({ version }) => version),
    );
  const trash = memoryVaultTrash({ find, current, put, remove, requireNoStateKey });

  return {
    current,
    versions: () => versionsWith((status) => status !== "destroyed"),
    readable: () => versionsWith((status) => status === "live"),
    /** A version lands here when the limit on versions drops it. */
    pruned,
    /** As with `vault kv delete`, the newest version becomes unreadable. */
    softDelete(name) {
      if (current(name)) entriesOf(name)[0].status = "deleted";
    },
    rules: vaultRules,
    trashOf: (_store, intercepted) => mapValues(trash, intercepted),
    calls: {
      read,
      generate,
      write: put,

      readVersion(id, name) {
        const isNumber = /^[1-9]\d*$/.test(id);
        const wanted = isNumber && name ? { name, version: Number(id) } : parseId(id);
        if (!wanted) throw new StoreError("refused", "That is no Vault version id.");
        if (name !== undefined && withLeadingSlash(name) !== withLeadingSlash(wanted.name))
          throw foreignVersion(wanted.name, name);
        const entry = numbered(wanted.name, wanted.version);
        if (!isNumber && entry.version.id !== id) throw absent(wanted.name);
        return live(entry);
      },

      readBack(name, steps) {
        const [{ number }] = entriesOf(name);
        if (number <= steps) throw tooFarBack(withLeadingSlash(name), number - 1, steps);
        return live(numbered(name, number - steps));
      },

      history: (name, limit) =>
        entriesOf(name)
          .slice(0, limit)
          .map(({ version: { id, name, createdAt }, status }, age) => {
            const alive = age === 0 ? "current" : "previous";
            return { id, name, createdAt, status: { live: alive, trashed: "deleted" }[status] ?? status };
          }),

      list: (path) =>
        [...secrets.keys()].filter((name) => name.startsWith(withLeadingSlash(path).replace(/\/?$/, "/"))).sort(),

      async regenerate(name) {
        const version = read(name);
        const recipe = await recipeFor(version);
        if (!recipe) throw setByHand(version.name);
        return generate(name, recipe, { replaces: version.id });
      },

      signerOf(name) {
        const signer = current(name)?.records?.recipe?.ca;
        return signer && withLeadingSlash(signer);
      },

      setMetadata(name, metadata) {
        requireNoStateKey(name);
        if (find(name)) find(name).metadata = Object.keys(metadata).length > 0 ? metadata : null;
      },

      recordRecipe({ id, name }, recipe) {
        if (current(name)?.id !== id) throw conflict(name, id);
        Object.assign(find(name).records, encodeRecords({ recipe }, entriesOf(name)[0].number));
      },

      delete(name) {
        requireNoStateKey(name);
        const entries = find(name)?.entries ?? [];
        if (!entries.some(({ status }) => status === "trashed")) remove(name);
        for (const entry of entries) if (entry.status !== "trashed") entry.status = "destroyed";
      },
    },
  };
}
