/** One of the provider's promises was broken. */
export class Violation extends Error {}

const removalWarning = /^"(.+)" will be (deleted|moved to the trash)$/;
const trashSuffix = /\.credhub-tf-(next-)?trash$/;
const bookkeepingSuffix = /\.credhub-tf-(record|keys|placeholder|[0-9a-f]{16}-probe)$/;
const nextSuffix = ".credhub-tf-next";
const ownerOf = (key) => (key.endsWith(nextSuffix) ? key.slice(0, -nextSuffix.length) : key);
const textOf = ({ value }) => JSON.stringify(value.reveal());

/**
 * The auditor watches a world's store, and throws a Violation when a secret is lost or leaks. It imports none of the
 * provider's code.
 */
export class Auditor {
  /** These versions were readable at the last look, and are kept by id. */
  #readable = new Map();
  /** A name is owed each value that was current once and that nobody has agreed to lose. */
  #owed = new Map();
  #secrets = new Set();
  /** The id of each staged version leads to the id of the version that was published when it appeared. */
  #stagedOver = new Map();

  constructor({ server, store }) {
    Object.assign(this, { server, store, keyOf: server.contents.nameKey });
  }

  /** A look returns the versions that have become unreadable since the last one, except those that Vault pruned. */
  look() {
    const { contents } = this.server;
    const before = this.#readable;
    const versions = contents.readable().filter(({ name }) => !trashSuffix.test(name) && !bookkeepingSuffix.test(name));
    this.#readable = new Map(versions.map((version) => [version.id, version]));
    for (const version of versions.filter(({ id }) => !before.has(id))) {
      const key = this.keyOf(version.name);
      this.#owed.set(key, (this.#owed.get(key) ?? new Set()).add(textOf(version)));
      this.knowSecret(version.value.reveal());
      if (key !== ownerOf(key)) this.#stagedOver.set(version.id, contents.current(ownerOf(key))?.id);
    }
    for (const version of contents.pruned?.splice(0) ?? []) {
      this.forgive([version]);
      before.delete(version.id);
    }
    return [...before.values()].filter(({ id }) => !this.#readable.has(id));
  }

  /** A staged version waits until its value, or any other, is written under the real name. */
  #isWaiting({ id, name }) {
    return this.#stagedOver.get(id) === this.server.contents.current(ownerOf(this.keyOf(name)))?.id;
  }

  forgive(versions) {
    for (const version of versions) this.#owed.get(this.keyOf(version.name))?.delete(textOf(version));
  }

  /** Whatever a person loses by changing the store by hand is no fault of the provider's. */
  async byHand(act) {
    const stored = this.server.contents.versions();
    await act();
    const left = new Set(this.server.contents.versions().map(({ id }) => id));
    this.forgive([...this.look(), ...stored.filter(({ id }) => !left.has(id))]);
  }

  knowSecret(value) {
    for (const text of typeof value === "string" ? [value] : Object.values(value)) this.#secrets.add(text);
  }

  checkOutput({ state }, { changes, errors, warnings }) {
    const bug = errors.find(({ summary }) => summary === "Bug in the provider");
    if (bug) throw new Violation(`${bug.summary}: ${bug.detail}`);
    const kept = JSON.stringify([state, changes, errors, warnings]);
    const records = this.server.contents.versions().filter(({ name }) => bookkeepingSuffix.test(name));
    const recorded = JSON.stringify(records.map(({ data }) => data));
    for (const secret of this.#secrets) {
      if (kept.includes(secret)) throw new Violation("A secret reached state, a plan or a diagnostic.");
      if (recorded.includes(secret)) throw new Violation("A secret reached a record.");
    }
  }

  /** By approving a plan, a person agrees to its `removals`, which map a name to "delete" or "trash". */
  consentTo(plan, providerDefault = "trash") {
    const removals = new Map();
    for (const { summary } of plan.warnings) {
      const [, name, how] = removalWarning.exec(summary) ?? [];
      if (name && removals.get(this.keyOf(name)) !== "delete")
        removals.set(this.keyOf(name), how === "deleted" ? "delete" : "trash");
    }
    const leaving = Object.entries(plan.changes).filter(
      ([address, { action }]) => ["replace", "delete"].includes(action) && !address.startsWith("credhub_promotion."),
    );
    const policyOf = ({ on_destroy, on_exists }) =>
      on_destroy ?? ((on_exists ?? "fail") === "fail" ? providerDefault : "retain");
    // A provider cannot tell a tainted resource that changes type from a second resource with that name and another type.
    const isFalseAlarm = (key) =>
      Object.values(plan.changes).some(
        ({ action, after }) =>
          ["create", "replace"].includes(action) &&
          typeof after.name === "string" &&
          this.keyOf(after.name) === key &&
          after.type !== this.server.contents.current(key)?.type,
      );
    for (const [key, how] of removals) {
      const allows = ({ before }) => this.keyOf(before.name) === key && ["delete", how].includes(policyOf(before));
      const allowing = leaving.map(([, change]) => change).filter(allows);
      // A destroy that is planned only during apply is never for good.
      if (allowing.every(({ action, createBeforeDestroy }) => action === "replace" && createBeforeDestroy))
        removals.set(key, "trash");
      if (allowing.length > 0) continue;
      if (!isFalseAlarm(key)) throw new Violation(`The plan would ${how} ${key}, which no on_destroy allows.`);
      removals.delete(key);
    }

    const shownByHost = new Map();
    const replacedInPlace = new Set();
    for (const [address, { action, before, after, createBeforeDestroy }] of leaving) {
      const key = this.keyOf(before.name);
      if (action !== "replace") continue;
      if (typeof after.name === "string" && this.keyOf(after.name) === key) replacedInPlace.add(key);
      // No plan call sees the old name of a tainted resource that is renamed under create_before_destroy.
      else if (createBeforeDestroy && plan.saved.state[address].tainted && policyOf(before) !== "retain")
        shownByHost.set(key, "trash");
    }
    const staged = new Set(leaving.flatMap(([, { before }]) => (before.staged ? [this.keyOf(before.name)] : [])));
    return { removals, shownByHost, replacedInPlace, staged, seen: new Set(this.#readable.keys()) };
  }

  /**
   * The store is checked after each call that changes it. The result has the command's `outcome`, and says how each
   * name was `removed`.
   */
  async watch({ removals, shownByHost, replacedInPlace, staged, seen }, command) {
    const { contents } = this.server;
    // A pending version goes with its secret. One that the resource never held goes only to the trash.
    const isForeign = (key) => key !== ownerOf(key) && !staged.has(ownerOf(key));
    const howFor = (key) => {
      const how = removals.get(ownerOf(key)) ?? shownByHost.get(ownerOf(key));
      return how && isForeign(key) ? "trash" : how;
    };
    const mustStay = [...replacedInPlace].filter((key) => contents.current(key) && !howFor(key));
    const removed = new Map();
    // Violations are thrown afterwards, because the provider would take an error in a store call for a failing store.
    const broken = [];
    let stored = contents.versions();
    // Vault shows the type of a trashed secret only once it is restored, so one of the wrong type is put back.
    const trashedAtStart = new Set(stored.map(({ id }) => id).filter((id) => !this.#readable.has(id)));
    this.server.afterCall = ({ method, changes }) => {
      if (!changes) return;
      for (const key of mustStay) if (!contents.current(key)) broken.push(`A replacement left ${key} unreadable.`);
      const gone = this.look();
      for (const version of gone) {
        if (method === "softDelete" && trashedAtStart.has(version.id)) continue;
        const key = this.keyOf(version.name);
        // Staged versions are erased together, once the newest is published or overtaken.
        if (key !== ownerOf(key) && !this.#isWaiting(gone.find(({ name }) => name === version.name))) {
          this.forgive([version]);
          continue;
        }
        if (!howFor(key)) broken.push(`A version of ${key} went, but the plan did not name it.`);
        else if (!seen.has(version.id) && !isForeign(key))
          broken.push(`A version of ${key} went that was written after the plan.`);
        // On Vault, the trash lies under the same name and goes with it.
        if (howFor(key) === "delete") this.forgive(stored.filter(({ name }) => this.keyOf(name) === key));
        removed.set(key, howFor(key));
      }
      stored = contents.versions();
    };
    const outcome = await command().finally(() => {
      this.server.afterCall = () => {};
    });
    if (broken.length > 0) throw new Violation(broken[0]);
    return { outcome, removed };
  }

  /** The command may remove nothing, as is true of a plan. */
  async watchHarmless(command) {
    const [none, noNames] = [new Map(), new Set()];
    const nothing = { removals: none, shownByHost: none, replacedInPlace: noNames, staged: noNames, seen: noNames };
    return (await this.watch(nothing, command)).outcome;
  }

  /**
   * Each owed value must be readable, or come back when its trash is restored beside the secret. The result is the
   * number of values that only a trash still had.
   */
  async checkRestorable() {
    const valuesOf = (key) =>
      this.server.contents
        .readable()
        .filter(({ name }) => this.keyOf(name) === key)
        .map(textOf);
    let recovered = 0;
    for (const [key, owed] of this.#owed) {
      const missing = [...owed].filter((text) => !valuesOf(key).includes(text));
      if (missing.length === 0) continue;
      if (await this.store.trash.inspect(key)) await this.store.trash.restoreAs(key, `${key}-restored`);
      if (missing.some((text) => !valuesOf(`${key}-restored`).includes(text)))
        throw new Violation(`A value of ${key} can be neither read nor restored.`);
      recovered += missing.length;
    }
    return recovered;
  }
}
