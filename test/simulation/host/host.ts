import { applyWalk } from "./apply-walk.js";
import { same } from "./checks.js";
import { readConfiguration } from "./configuration.js";
import { destroyWalk, importWalk, planWalk, validateWalk } from "./plan-walks.js";
import { Run } from "./run.js";
import { withMoves } from "./state.js";
import { chooser } from "./walk.js";

/** What a command printed. Like the hosts, it shows a diagnostic that a block repeats only once. */
function outcome(diagnostics, changes = {}) {
  const shown = [...new Map(diagnostics.map((item) => [item.address + item.summary + item.detail, item])).values()];
  const errors = shown.filter(({ severity }) => severity === "error");
  const changing = Object.entries(changes).filter(([, { action }]) => action !== "no-op");
  return {
    ok: errors.length === 0,
    errors,
    warnings: shown.filter(({ severity }) => severity === "warning"),
    /** By address: "create", "update", "replace", "delete" or "read". An empty plan has none. */
    actions: Object.fromEntries(changing.map(([key, { action }]) => [key, action])),
    /** By address: the `action`, the attributes `before` and `after`, and the `private` data. */
    changes,
  };
}

/**
 * Terraform or OpenTofu with one state, calling a provider's core in process. A command resolves with an outcome even
 * if it fails, and rejects only if the provider breaks the protocol.
 */
export class Host {
  /** Objects by address, or by "ADDRESS (deposed N)". */
  state = {};
  /** The variables that the provider sees. */
  environment = {};
  #serial = 0;
  #configuration;

  /** `startProvider` is called for each plugin process, with a function that does what Ctrl-C does. */
  constructor({ provider, startProvider = () => provider, clock, seed = 1, parallelism = 1 }) {
    Object.assign(this, { provider, startProvider, clock, parallelism, choose: chooser(seed) });
    this.configure({});
  }

  /**
   * Replaces the configuration. Keys are addresses (`TYPE.a`, `data.TYPE.a`, `ephemeral.TYPE.a`), `provider`,
   * `provider.ALIAS`, `moved: { FROM: TO }` and `import: { ADDRESS: ID }`. Beside its arguments, a block takes
   * `lifecycle: { ignore_changes, create_before_destroy }`, `depends_on` and `provider: ALIAS`.
   */
  configure(entries) {
    this.#configuration = readConfiguration(this.provider, entries);
    return this;
  }

  /** Options: `refresh`, `refreshOnly`, `destroy`, and lists of addresses in `replace` and `target`. */
  plan(options = {}) {
    return this.clock.during(this.environment, async () => {
      const configuration = this.#configuration;
      const mover = new Run(this, configuration);
      const state = await withMoves(this.state, configuration.moved, (...args) => mover.move(...args));
      if (mover.failed) return outcome(mover.diagnostics);
      const diagnostics = [];
      let changes = {};
      const succeeds = async (walker, { showsWarnings = true } = {}) => {
        const run = new Run(this, configuration);
        changes = (await walker(run, state, options)) ?? {};
        if (showsWarnings || run.failed) diagnostics.push(...run.diagnostics);
        return !run.failed;
      };
      const { destroy = false, refresh = true } = options;
      const hasNormalWalk = !destroy || (refresh && Object.keys(state).length > 0);
      let ok = await succeeds(validateWalk);
      if (ok && hasNormalWalk) ok = await succeeds(planWalk, { showsWarnings: !destroy });
      if (ok && destroy) ok = await succeeds(destroyWalk);
      const saved = { configuration, state, serial: this.#serial };
      return { ...outcome(diagnostics, ok ? changes : {}), saved };
    });
  }

  /** Applies a plan as it was saved, whatever has happened to the configuration or the store since. */
  applySaved({ ok, changes, saved }) {
    if (!ok) throw new Error("A plan that failed cannot be applied.");
    return this.clock.during(this.environment, async () => {
      if (saved.serial !== this.#serial)
        return outcome([{ severity: "error", summary: "Saved plan is stale", detail: "The state has changed." }]);
      const run = new Run(this, saved.configuration, { isApplying: true });
      const state = { ...saved.state };
      await applyWalk(run, state, changes);
      this.#save(state);
      return outcome(run.diagnostics, changes);
    });
  }

  /** Plans and applies. The outcome covers both, and has each alone in `plan` and `applied`. */
  async apply(options = {}) {
    const plan = await this.plan(options);
    if (!plan.ok) return { ...plan, plan };
    const applied = await this.applySaved(plan);
    return { ...outcome([...plan.warnings, ...applied.warnings, ...applied.errors], plan.changes), plan, applied };
  }

  destroy(options = {}) {
    return this.apply({ ...options, destroy: true });
  }

  /** The `import` command. An import block is part of the configuration. */
  import(address, id) {
    return this.clock.during(this.environment, async () => {
      const run = new Run(this, this.#configuration);
      const state = { ...this.state };
      if (state[address]) return outcome([{ severity: "error", summary: "Resource already managed", detail: address }]);
      await importWalk(run, state, address, id);
      if (!run.failed) this.#save(state);
      return outcome(run.diagnostics);
    });
  }

  attributes(address) {
    return this.state[address]?.attributes;
  }

  /** The private data, parsed. */
  notes(address) {
    return JSON.parse(this.#object(address).private ?? "null");
  }

  taint(address) {
    this.#edit(address, { tainted: true });
  }

  untaint(address) {
    this.#edit(address, { tainted: false });
  }

  stateRm(address) {
    const kept = Object.entries(this.state).filter(([key]) => key.split(" (")[0] !== address);
    if (kept.length === Object.keys(this.state).length) throw new Error(`State has no ${address}.`);
    this.#save(Object.fromEntries(kept));
  }

  /** Changes what state records, as an older release might have. `notes` replaces the private data; null drops it. */
  editState(address, attributes, notes = this.notes(address)) {
    this.#edit(address, {
      attributes: { ...this.#object(address).attributes, ...attributes },
      private: notes === null ? undefined : JSON.stringify(notes),
    });
  }

  #object(address) {
    if (!this.state[address]) throw new Error(`State has no ${address}.`);
    return this.state[address];
  }

  #edit(address, changes) {
    this.#save({ ...this.state, [address]: { ...this.#object(address), ...changes } });
  }

  #save(state) {
    if (!same(state, this.state)) this.#serial++;
    this.state = state;
  }
}
