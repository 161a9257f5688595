import { applyWalk } from "./apply-walk.js";
import { same } from "./checks.js";
import { readConfiguration } from "./configuration.js";
import { destroyWalk, importWalk, planWalk, validateWalk } from "./plan-walks.js";
import { Run } from "./run.js";
import { withMoves } from "./state.js";
import { chooser } from "./walk.js";

/** An outcome holds what a command printed. As in the hosts, a diagnostic that a block repeats is shown only once. */
function outcome(diagnostics, changes = {}) {
  const shown = [...new Map(diagnostics.map((item) => [item.address + item.summary + item.detail, item])).values()];
  const errors = shown.filter(({ severity }) => severity === "error");
  const changing = Object.entries(changes).filter(([, { action }]) => action !== "no-op");
  return {
    ok: errors.length === 0,
    errors,
    warnings: shown.filter(({ severity }) => severity === "warning"),
    /** Each address maps to "create", "update", "replace", "delete" or "read". An empty plan has no entries. */
    actions: Object.fromEntries(changing.map(([key, { action }]) => [key, action])),
    /** Each address maps to its `action`, its attributes `before` and `after`, and its `private` data. */
    changes,
  };
}

/**
 * The host imitates Terraform or OpenTofu with one state, and calls a provider's core in this process. A command
 * resolves with an outcome even if it fails, and rejects only if the provider breaks the protocol.
 */
export class Host {
  /** An object's key is its address, or "ADDRESS (deposed N)" if it is deposed. */
  state = {};
  /** The provider sees these variables in `process.env` while a command runs. */
  environment = {};
  #serial = 0;
  #configuration;

  /**
   * `startProvider` is called for each plugin process, with a function that does what Ctrl-C does. `onExit` is called
   * when a command's processes have ended.
   */
  constructor({ provider, startProvider = () => provider, onExit, clock, seed = 1, parallelism = 1 }) {
    Object.assign(this, { provider, startProvider, onExit, clock, parallelism, choose: chooser(seed) });
    this.configure({});
  }

  /**
   * The entries replace the whole configuration. Keys are addresses (`TYPE.a`, `data.TYPE.a`, `ephemeral.TYPE.a`),
   * `provider`, `provider.ALIAS`, `moved: { FROM: TO }` and `import: { ADDRESS: ID }`. Beside its arguments, a block
   * takes `lifecycle: { ignore_changes, create_before_destroy }`, `depends_on` and `provider: ALIAS`.
   */
  configure(entries) {
    this.#configuration = readConfiguration(this.provider, entries);
    return this;
  }

  /** The options are `refresh`, `refreshOnly`, `destroy`, and lists of addresses in `replace` and `target`. */
  plan(options = {}) {
    return this.#command(async () => {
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

  /** The plan is applied as it was saved, whatever has happened to the configuration or the store since. */
  applySaved({ ok, changes, saved }) {
    if (!ok) throw new Error("A plan that failed cannot be applied.");
    return this.#command(async () => {
      if (saved.serial !== this.#serial)
        return outcome([{ severity: "error", summary: "Saved plan is stale", detail: "The state has changed." }]);
      const run = new Run(this, saved.configuration, { isApplying: true });
      const state = { ...saved.state };
      await applyWalk(run, state, changes);
      this.#save(state);
      return outcome(run.diagnostics, changes);
    });
  }

  /** The outcome covers both the plan and its apply, and has each alone in `plan` and `applied`. */
  async apply(options = {}) {
    const plan = await this.plan(options);
    if (!plan.ok) return { ...plan, plan };
    const applied = await this.applySaved(plan);
    return { ...outcome([...plan.warnings, ...applied.warnings, ...applied.errors], plan.changes), plan, applied };
  }

  destroy(options = {}) {
    return this.apply({ ...options, destroy: true });
  }

  /** This method imitates the `import` command. An import block goes into the configuration instead. */
  import(address, id) {
    return this.#command(async () => {
      const run = new Run(this, this.#configuration);
      const state = { ...this.state };
      if (state[address]) return outcome([{ severity: "error", summary: "Resource already managed", detail: address }]);
      await importWalk(run, state, address, id);
      if (!run.failed) this.#save(state);
      return outcome(run.diagnostics);
    });
  }

  /** A data source or ephemeral resource is read in a configuration of its own. The outcome has its `attributes`. */
  read(address, body) {
    return this.#command(async () => {
      const run = new Run(this, readConfiguration(this.provider, { [address]: body }));
      await planWalk(run, {}, {});
      return { ...outcome(run.diagnostics), attributes: run.values.get(address) };
    });
  }

  attributes(address) {
    return this.state[address]?.attributes;
  }

  /** A resource's notes are its private data, parsed. */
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

  /**
   * An edit lets state record what an older release might have written. `notes` replaces the private data, and null
   * drops it.
   */
  editState(address, attributes, notes = this.notes(address)) {
    this.#edit(address, {
      attributes: { ...this.#object(address).attributes, ...attributes },
      private: notes === null ? undefined : JSON.stringify(notes),
    });
  }

  #command(work) {
    return this.clock.during(this.environment, () => work().finally(this.onExit));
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
