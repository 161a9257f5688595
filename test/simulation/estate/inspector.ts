import { trustBundleOf, verifies } from "../trust.js";
import { copiesOf, covers, isSamePlace, labelOf, leaves, map, places, published, root, secretsIn } from "./places.js";
import { canBringBack } from "./recovery.js";

export const invariants = {
  removed: "A value that a removal displaced cannot be brought back",
  previous: "An owner's previous value cannot be brought back",
  deleted: "A copy of a deleted value is left",
  trusted: "A stored leaf does not verify against its CA's trust bundle",
  owned: "A key that another resource owns was changed",
  pending: "A pending version was lost to a run that did not concern it",
  sealed: "A secret was shown or saved, or the provider crashed",
};

/**
 * The inspector compares the server's raw contents before and after each run, and throws if an invariant is broken.
 * It is told what a run set out to do:
 * - `removals` are places, each with the `policy` that the user chose, and `targets` are all the places it may change.
 * - `restores` and `purges` are the places whose trash it may empty.
 * - `staying` are the places that other resources go on holding, and `appliedLeaves` those of the run's own leaves.
 */
export class Inspector {
  /** All that the inspector remembers is plain data, so that it can be copied along with a world. */
  memory = {
    /** Each of these values must come back: `{ invariant, name, key, text }`. */
    owed: [],
    /** These values may stay after a delete, because an earlier removal was to keep them. */
    kept: [],
    /** A key of each of these maps was sent to the trash. */
    withTrashedKeys: [],
    /** An owner is a place, with the `holder` whose apply last succeeded, and the version that it has `pending`. */
    owners: [],
    /** Each stored leaf, by its label, says whether it verified after the last run. */
    trusted: new Map(),
  };

  /** With `only`, the other invariants are not enforced. */
  constructor(world, { only, count }) {
    Object.assign(this, { world, server: world.server, only, count });
  }

  #require(holds, invariant, detail) {
    if (!holds && (this.only ?? invariant) === invariant) throw new Error(`${invariants[invariant]}: ${detail}.`);
  }

  #forgive(isForgiven) {
    this.memory.owed = this.memory.owed.filter((debt) => !isForgiven(debt));
  }

  /** The result is what `act` resolves with, which says whether the run was `ok`, or `wasStopped` by a fault. */
  async watch({ removals = [], targets = [], restores = [], purges = [], staying = [], appliedLeaves = [] }, act) {
    const { memory, server } = this;
    const before = new Map(places.map((place) => [place, published(server, place)]));
    const bystanders = memory.owners.filter((owner) => !targets.some((target) => isSamePlace(target, owner)));
    const pending = this.#pendingToKeep(removals);
    const doomed = this.#beginRemovals(removals, staying);
    this.#forgive((debt) => debt.isPending && targets.some((target) => covers(target, debt)));
    for (const owner of memory.owners) if (!bystanders.includes(owner)) owner.pending = undefined;

    const outcome = await act();

    this.#forgive((debt) => debt.invariant === "removed" && purges.some((purged) => covers(purged, debt)));
    for (const place of restores) await this.#endTrash(place, outcome);
    for (const [place, text] of before) {
      if (!text || published(server, place) === text) continue;
      this.#noteDisplaced(place, text, removals);
    }
    if (outcome.ok) memory.owed.push(...pending);
    for (const owner of bystanders) await this.#checkUntouched(owner, before);
    for (const removal of doomed) {
      if (this.#wasSpared(removal, outcome)) memory.kept.push(...removal.texts);
      else if (outcome.ok) this.#checkDeleted(removal);
    }
    const trustedBefore = memory.trusted;
    memory.trusted = await this.#trustedLeaves();
    if (outcome.ok) this.#checkTrust(trustedBefore, restores, appliedLeaves);
    return outcome;
  }

  /** What a person's own write makes Vault prune is no fault of the provider's. */
  async byHand(act) {
    const { pruned = [] } = this.server.contents;
    pruned.length = 0;
    await this.watch({}, () => {
      act();
      return { ok: true };
    });
    this.#forgive(({ text }) => pruned.some(({ data }) => secretsIn(data).includes(text)));
  }

  checkOutput(shown) {
    this.#require(secretsIn(shown).length === 0, "sealed", "a value is in state, a plan or a message");
    this.#require(!JSON.stringify(shown).includes("Bug in the provider"), "sealed", JSON.stringify(shown.errors));
  }

  /** After an apply that succeeded, its state's resources own their places. */
  async noteOwners(holder, held) {
    const owners = this.memory.owners.filter((owner) => owner.holder !== holder);
    for (const { name, key, id, mayBePending } of held) {
      const text = mayBePending && (await this.#delivered(id));
      const isPending = text && text !== published(this.server, { name, key });
      owners.push({ holder, name, key, pending: isPending ? { id, text } : undefined });
    }
    this.memory.owners = owners;
  }

  async checkOwed(debts = this.memory.owed) {
    for (const debt of debts.filter(({ invariant }) => (this.only ?? invariant) === invariant)) {
      this.#require(await canBringBack(this.world, debt), debt.invariant, labelOf(debt));
      this.count(
        `${debt.isPending ? "pending" : debt.invariant} values of ${debt.key ? "keys" : "secrets"} brought back`,
      );
    }
  }

  async #delivered(id) {
    return secretsIn((await this.world.host.read("ephemeral.credhub_generic.it", { cred_id: id })).attributes)[0];
  }

  /** A pending value is owed only if nothing older shares the trash, since a restore then has just one meaning. */
  #pendingToKeep(removals) {
    const { owners, kept } = this.memory;
    return owners.flatMap(({ name, key, pending }) => {
      const own = removals.filter((removal) => covers(removal, { name, key }));
      const isFirst = pending && !copiesOf(this.server, { name, key }).some(({ text }) => kept.includes(text));
      return isFirst && own.length === 1 && own[0].policy === "trash" && own[0].key === key
        ? [{ invariant: "removed", name, key, text: pending.text, isPending: true }]
        : [];
    });
  }

  /** The result is the deletes, each with the `texts` that must go. The values of a key that is still held may stay. */
  #beginRemovals(removals, staying) {
    const { memory } = this;
    const textsOf = (place) => copiesOf(this.server, place).map(({ text }) => text);
    for (const removal of removals) {
      if (removal.policy !== "delete") memory.kept.push(...textsOf(removal));
      if (removal.key && removal.policy === "trash") memory.withTrashedKeys.push(removal.name);
      memory.owners = memory.owners.filter((owner) => !isSamePlace(owner, removal));
      this.#forgive((debt) => debt.invariant === "previous" && covers(removal, debt));
    }
    const mayStay = [...memory.kept, ...staying.filter(({ key }) => key).flatMap(textsOf)];
    return removals
      .filter(({ policy }) => policy === "delete")
      .map((removal) => ({ ...removal, texts: textsOf(removal).filter((text) => !mayStay.includes(text)) }));
  }

  /** What a restore has brought back is ordinary history. One that was stopped must still be able to finish. */
  async #endTrash(place, { ok, wasStopped }) {
    const isConcerned = (debt) =>
      debt.invariant === "removed" && (debt.wentWithMap ? covers(place, debt) : isSamePlace(place, debt));
    const isBack = (debt) => published(this.server, debt) === debt.text;
    if (!ok && !wasStopped && !this.memory.owed.some((debt) => isConcerned(debt) && isBack(debt))) return;
    if (wasStopped) await this.checkOwed(this.memory.owed.filter(isConcerned).slice(-1));
    this.#forgive(isConcerned);
  }

  #noteDisplaced(place, text, removals) {
    const { owed, owners } = this.memory;
    const [own, whole] = [place, { name: place.name }].map((scope) =>
      removals.find((removal) => isSamePlace(removal, scope) && removal.policy !== "retain"),
    );
    if ((own ?? whole)?.policy === "trash") owed.push({ invariant: "removed", ...place, text, wentWithMap: !own });
    // Commands may refuse to roll back a certificate or a supplied value, so only a password is owed.
    const isRotation = text.length >= 100 && published(this.server, place);
    if (!isRotation || !owners.some((owner) => isSamePlace(owner, place))) return;
    this.#forgive((debt) => debt.invariant === "previous" && isSamePlace(debt, place));
    this.memory.owed.push({ invariant: "previous", ...place, text });
  }

  async #checkUntouched(owner, before) {
    if (owner.key) {
      const text = before.get(places.find((place) => isSamePlace(place, owner)));
      this.#require(published(this.server, owner) === text, "owned", labelOf(owner));
      this.count("owned keys left alone");
    }
    if (!owner.pending) return;
    this.#require((await this.#delivered(owner.pending.id)) === owner.pending.text, "pending", labelOf(owner));
    this.count("pending versions left alone");
  }

  /** A map with keys in the trash goes to the trash too, and the run says so. No other delete is spared. */
  #wasSpared({ name, key }, { warnings }) {
    if (key || !warnings.some(({ summary }) => summary === `"${name}" went to the trash instead`)) return false;
    this.#require(this.memory.withTrashedKeys.includes(name), "deleted", `${name} was spared for no key`);
    this.count("maps spared for their keys");
    return true;
  }

  /** The earlier versions of a map belong to all of its keys, so they may keep the values of one that is deleted. */
  #checkDeleted({ name, key, texts }) {
    const { contents } = this.server;
    const isExcused = (version) => key && version.name === name && version.id !== contents.current(name)?.id;
    for (const version of contents.versions().filter((candidate) => !isExcused(candidate))) {
      const isClean = !secretsIn(version.data).some((text) => texts.includes(text));
      this.#require(isClean, "deleted", `${labelOf({ name, key })} is in ${version.name}`);
    }
    if (texts.length > 0) this.count(`deletes of ${key ? "keys" : name === map ? "maps" : "secrets"}`);
  }

  async #trustedLeaves() {
    const stored = leaves.flatMap((leaf) => {
      const pem = this.server.contents.current(leaf.name)?.data[leaf.key ? "tls.crt" : "certificate"];
      return pem ? [[leaf, pem]] : [];
    });
    const bundle = stored.length > 0 && (await trustBundleOf(this.world.host, root));
    return new Map(stored.map(([leaf, pem]) => [labelOf(leaf), verifies(pem, bundle)]));
  }

  /**
   * A run need not mend a leaf that a failed run has broken, unless it applies that leaf's resource. A restore gives a
   * leaf back as it was.
   */
  #checkTrust(before, restores, appliedLeaves) {
    const { trusted } = this.memory;
    for (const leaf of leaves.filter((place) => trusted.has(labelOf(place)))) {
      const isApplied = appliedLeaves.some((place) => isSamePlace(place, leaf)) && this.server.contents.current(root);
      if (restores.some((place) => covers(place, leaf)) || (before.get(labelOf(leaf)) === false && !isApplied))
        continue;
      this.#require(trusted.get(labelOf(leaf)), "trusted", labelOf(leaf));
      this.count("leaves verified");
    }
  }
}
