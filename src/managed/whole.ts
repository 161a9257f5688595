import { isDeepStrictEqual } from "node:util";
import { type Credential, documentOf, type SecretVersion } from "../secrets/credential.js";
import { isJsonObject } from "../secrets/json.js";
import { Plaintext } from "../secrets/plaintext.js";
import { keysRecordNameOf, markerNameOf, ownerOfMarker, secretBeside } from "../secrets/reserved-names.js";
import { orForbidden, orMissing } from "../stores/errors.js";
import { requireNoStateKey } from "../stores/safeguards.js";
import type { Store } from "../stores/store.js";
import { readWithTransitional, restoreMark, versionsToKeep } from "./ca/record.js";
import { historyOf, readMap } from "./keys/history.js";
import { adviceToRelease, type Owner, ownedByOthers, parseOwners } from "./keys/owners.js";
import { isSameMember, memberOf } from "./keys/projection.js";
import { type ReadOptions, readSibling, readVisibleRecord } from "./record.js";
import { revokedIds } from "./revocations.js";
import {
  type Access,
  type Contents,
  isRecipe,
  type NewValue,
  type Reading,
  reachable,
  type Slot,
  settled,
  type ValueOptions,
} from "./slot.js";

/** Lists the resources that own keys of a map. Those whose keys are only staged, or in the trash, are among them. */
export async function ownersOf(store: Store, name: string, options?: ReadOptions): Promise<Owner[]> {
  if (store.rules.nameFault(name)) return [];
  const found = await orForbidden(readMap(store, name, options));
  const mayBeMap = found && (!store.rules.fixesType || (found.history.head?.type ?? "json") === "json");
  return mayBeMap ? parseOwners(await found.history.owners()) : [];
}

/** A whole secret may not be written or removed if that would change a key which a resource owns. */
export async function requireOwnersUnharmed(
  store: Store,
  current: SecretVersion,
  value: NewValue | null,
): Promise<void> {
  // No owner has written to a map that we generated whole.
  if ((store.rules.fixesType && current.type !== "json") || (value && current.records?.recipe)) return;
  const document = value && !isRecipe(value) ? documentOf(value) : null;
  const members = new Map(isJsonObject(document) ? Object.entries(document) : []);
  const isHarmed = (key: string) =>
    memberOf(current, key) !== undefined && !isSameMember(memberOf(current, key), members.get(key));
  const stored = await readVisibleRecord(store, keysRecordNameOf(current.name));
  const owners = parseOwners(await historyOf(store, current, stored).owners());
  const harmed = owners.filter(({ keys, isRemoved }) => !isRemoved && keys.some(isHarmed));
  if (harmed.length > 0)
    throw ownedByOthers(current.name, harmed, "it was left as it is", adviceToRelease(current.name, harmed));
}

/** The record of a map goes with the map, unless that, or a staged value of its keys, can still be restored. */
async function forgetOwners(store: Store, name: string): Promise<void> {
  const { version, record } = await readVisibleRecord(store, keysRecordNameOf(name));
  if (record?.keys?.owners.some(({ hasTrashedStage }) => hasTrashedStage)) return;
  if (version && !(await orForbidden(store.trash.inspect(name)))) await orForbidden(store.erase(version.name));
}

export function wholeSlot({ store, warn }: Access, name: string): Slot {
  async function put(
    target: string,
    seen: SecretVersion | null,
    value: NewValue,
    { metadata, records, marks }: ValueOptions,
  ) {
    const keeps = target === name ? await versionsToKeep(store, seen) : undefined;
    const options = { replaces: seen?.id ?? null, seen, metadata, records, marks, warn, keeps };
    return isRecipe(value) ? store.generator.generate(target, value, options) : store.write(target, value, options);
  }

  function contentsOf(found: Reading): Contents {
    const { current } = found;
    const requireUnharmed = async (value: NewValue | null, { overridesOwners }: Partial<ValueOptions> = {}) => {
      if (current && !overridesOwners) await requireOwnersUnharmed(store, current, value);
    };
    return {
      ...found,

      async *versions() {
        if (!current) return;
        yield current;
        yield* reachable(store.earlier(current));
      },

      async write(value, options) {
        await requireUnharmed(value, options);
        return put(name, current, value, options);
      },

      async stage(next, value, options) {
        requireNoStateKey(name, { versions: current ? [current] : [] });
        await requireUnharmed(value, options);
        await next.announce();
        return put(next.name, next.seen, value, { metadata: options.metadata });
      },

      async takeOver({ recipe }) {
        if (current) await restoreMark(store, current);
        if (current && recipe && !isDeepStrictEqual(current.records?.recipe, recipe))
          await store.recordRecipe?.(current, recipe);
      },

      async requireRemovable() {
        requireNoStateKey(name, { versions: current ? [current] : [] });
        await requireUnharmed(null);
      },

      async remove(how) {
        if (current && how === "trash") await store.trash.discard(name, current.id, await revokedIds(store, name));
        else if (current) await store.delete(name);
        if (how === "delete") await forgetOwners(store, name);
      },
    };
  }

  return {
    rules: store.rules,
    // Where the name is expected to be free, the write itself finds out if it is not.
    look: async (options) =>
      contentsOf(options.expectsNone ? { current: null } : await settled(readWithTransitional(store, name, options))),
    version: (id) => store.readVersion(id),
    present: (whole, { id, at }) => ({ ...whole, id, createdAt: at, name: secretBeside(whole.name).name }),
    trash: {
      inspect: () => store.trash.inspect(name),
      restore: (overwrite) => store.trash.restore(name, { overwrite }),
      restoreAs: (otherName) => store.trash.restoreAs(name, otherName),
      async purge() {
        await store.trash.purge(name);
        if (!(await orMissing(store.read(name)))) await forgetOwners(store, name);
      },
    },
  };
}

/** Writing this credential reserves a placeholder's name, and leaves alone any value that the name has. */
export const noValue: Credential = { type: "json", value: new Plaintext({}) };

/**
 * CredHub has no name without a value, and any stand-in could be taken for the secret. So a placeholder leaves its own
 * name free, and keeps an empty marker beside it. Until it is filled, the marker's version stands for it.
 */
export function placeholderSlot(access: Access, name: string): Slot {
  const { store } = access;
  const [whole, markerName] = [wholeSlot(access, name), markerNameOf(name)];
  const unfilled = (version: SecretVersion): SecretVersion => {
    const owner = ownerOfMarker(version.name);
    return owner ? { ...version, name: owner, isUnfilled: true } : version;
  };

  return {
    ...whole,
    rules: { ...store.rules, fixesType: false },
    version: async (id) => unfilled(await store.readVersion(id)),

    async look({ afresh }) {
      const contents = await whole.look({ afresh });
      const filled = contents.current;
      const marker = filled ? null : await readSibling(store, markerName, { afresh });
      return {
        ...contents,
        current: filled ?? (marker && unfilled(marker)),

        async write(value, options) {
          if (filled) return value === noValue ? filled : contents.write(value, options);
          return unfilled(
            await store.write(markerName, noValue, { replaces: marker?.id ?? null, metadata: options.metadata }),
          );
        },

        async remove(how, ownership) {
          await contents.remove(how, ownership);
          await store.erase(markerName);
        },
      };
    },
  };
}
