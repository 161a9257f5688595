import type { SecretVersion } from "../secrets/credential.js";
import { isBookkeepingName } from "../secrets/reserved-names.js";
import { hasCode, isMissing } from "./errors.js";
import type { CurrentVersion, Store } from "./store.js";

const maxRememberedVersions = 20_000;

/** Asks once for each key. "Missing" and "forbidden" are answers too, but after any other failure it asks again. */
export function remembered<T>(answers: Map<string, Promise<T>>, key: string, ask: () => Promise<T>): Promise<T> {
  const known = answers.get(key);
  if (known) return known;
  const asking = ask();
  answers.set(key, asking);
  asking.catch((error: unknown) => {
    if (!isMissing(error) && !hasCode(error, "forbidden") && answers.get(key) === asking) answers.delete(key);
  });
  return asking;
}

/**
 * Identical reads in flight share one request. A version never changes, so it is fetched by id only once. A secret's
 * current version is asked for each time, except by `readOnce`.
 */
export function withSharedReads(store: Store): Store {
  const currentInFlight = new Map<string, Promise<CurrentVersion>>();
  const currentReadOnce = new Map<string, Promise<CurrentVersion>>();
  const versionsInFlight = new Map<string, Promise<SecretVersion>>();
  const versions = new Map<string, SecretVersion>();
  const lastSeenIds = new Map<string, string>();
  const searches = new Map<string, Promise<Set<string>>>();

  function remember<T extends SecretVersion>(version: T): T {
    if (versions.size >= maxRememberedVersions) versions.clear();
    versions.set(version.id, version);
    return version;
  }

  function rememberCurrent<T extends SecretVersion>(version: T): T {
    lastSeenIds.set(store.rules.nameKey(version.name), version.id);
    return remember(version);
  }

  function share<T extends SecretVersion>(
    inFlight: Map<string, Promise<T>>,
    key: string,
    read: () => Promise<T>,
    keep: (version: T) => T = remember,
  ) {
    const running = inFlight.get(key);
    if (running) return running;
    // A write takes the entry away, since the reply may then be older than the write.
    const isStillShared = () => inFlight.get(key) === reading;
    const reading: Promise<T> = read()
      .then((version) => (isStillShared() ? keep(version) : version))
      .finally(() => isStillShared() && inFlight.delete(key));
    inFlight.set(key, reading);
    return reading;
  }

  async function changing<T>(name: string, change: Promise<T>): Promise<T> {
    try {
      return await change;
    } finally {
      const key = store.rules.nameKey(name);
      currentInFlight.delete(key);
      currentReadOnce.delete(key);
      lastSeenIds.delete(key);
      versionsInFlight.clear();
      for (const [id, version] of versions) if (store.rules.nameKey(version.name) === key) versions.delete(id);
    }
  }

  /** A change to a CA's transitional version can give each of its children a new version too. */
  const changingAny = (change: Promise<void>) =>
    change.finally(() => {
      for (const cache of [currentInFlight, currentReadOnce, lastSeenIds, versionsInFlight, versions]) cache.clear();
    });

  const read = (name: string) =>
    share(currentInFlight, store.rules.nameKey(name), () => store.read(name), rememberCurrent);

  const { generator, setMetadata, recordRecipe, mark, namesEndingIn, authorities, rotations, trash } = store;
  return {
    ...store,
    read,
    readOnce(name, { afresh } = {}) {
      const key = store.rules.nameKey(name);
      if (afresh) currentReadOnce.delete(key);
      return remembered(currentReadOnce, key, () => read(name));
    },
    readVersion(id, name) {
      const known = versions.get(id);
      if (known && (name === undefined || store.rules.nameKey(name) === store.rules.nameKey(known.name)))
        return Promise.resolve(known);
      return share(versionsInFlight, `${id}\n${name}`, () => store.readVersion(id, name));
    },
    namesEndingIn: namesEndingIn && ((ending) => remembered(searches, ending, () => namesEndingIn(ending))),
    readBack: (name, steps) => share(versionsInFlight, `\n${name}\n${steps}`, () => store.readBack(name, steps)),
    async write(name, credential, options) {
      const written = rememberCurrent(await changing(name, store.write(name, credential, options)));
      // A record is often changed several times in a row, and each change fails if someone else's came between.
      if (isBookkeepingName(name)) currentReadOnce.set(store.rules.nameKey(name), Promise.resolve(written));
      return written;
    },
    setMetadata: setMetadata && ((name, metadata) => changing(name, setMetadata(name, metadata))),
    recordRecipe: recordRecipe && ((version, recipe) => changing(version.name, recordRecipe(version, recipe))),
    mark: mark && ((current, marks) => changing(current.name, mark(current, marks))),
    authorities: authorities && {
      ...authorities,
      stage: (name, credential) => changingAny(authorities.stage(name, credential)),
      reissue: (name, options) => changingAny(authorities.reissue(name, options)),
      markTransitional: (name, id) => changingAny(authorities.markTransitional(name, id)),
    },
    rotations: rotations && { ...rotations, mark: (name, mark) => changing(name, rotations.mark(name, mark)) },
    delete: (name) => changing(name, store.delete(name)),
    erase: (name) => changing(name, store.erase(name)),
    destroy: (name, ids) => changing(name, store.destroy(name, ids)),
    lastSeenId: (name) => lastSeenIds.get(store.rules.nameKey(name)),
    generator: {
      ...generator,
      generate: (name, recipe, options) =>
        changing(name, generator.generate(name, recipe, options)).then(rememberCurrent),
      regenerate: (name, options) => changing(name, generator.regenerate(name, options)).then(rememberCurrent),
    },
    trash: {
      ...trash,
      discard: (name, newest, revoked) => changing(name, trash.discard(name, newest, revoked)),
      restore: (name, options) => changing(name, trash.restore(name, options)),
      restoreAs: (name, otherName) => changing(name, changing(otherName, trash.restoreAs(name, otherName))),
      purge: (name) => changing(name, trash.purge(name)),
    },
  };
}
