import { Core } from "../../../src/framework/core.js";
import { toWire } from "../../../src/framework/tfplugin6/convert.js";
import { checkStorable } from "./checks.js";
import { describeAddress, evaluate } from "./configuration.js";

/** A step throws this error to end itself, once its diagnostics have been recorded. */
export class StepFailed extends Error {}

const parsed = (text) => (text === undefined ? undefined : JSON.parse(text));

/**
 * A run is one walk over a configuration, with a new plugin process for each provider block. An object in state is
 * `{ attributes, private, tainted, provider, dependencies }`, where `private` is JSON text.
 */
export class Run {
  diagnostics = [];
  /** References resolve to these attributes, which are kept by address. */
  values = new Map();
  isInterrupted = false;
  #leases = new Map();
  #cores = new Map();
  #configured = new Map();

  constructor(host, configuration, { isApplying = false } = {}) {
    Object.assign(this, { host, configuration, isApplying });
  }

  get failed() {
    return this.diagnostics.some(({ severity }) => severity === "error");
  }

  interrupt = () => {
    this.isInterrupted = true;
    for (const core of this.#cores.values()) core.stop();
  };

  fail(address, summary, detail = "") {
    this.diagnostics.push({ severity: "error", summary, detail, address });
    throw new StepFailed();
  }

  configOf(block) {
    return evaluate(block.definition.schema, block.values, this);
  }

  #core(name) {
    if (!this.#cores.has(name)) this.#cores.set(name, new Core(this.host.startProvider(this.interrupt)));
    return this.#cores.get(name);
  }

  async #attempt({ address, provider }, work, { showsWarnings = true } = {}) {
    const core = this.#core(provider);
    const { result, report } = await core.run((call) => work(core, call));
    if (showsWarnings || report.failed) for (const item of report.all) this.diagnostics.push({ ...item, address });
    return { result, failed: report.failed };
  }

  async #call(block, work, options) {
    const { result, failed } = await this.#attempt(block, work, options);
    if (failed) throw new StepFailed();
    return result;
  }

  /** A run configures each provider block once, and every step that uses the block waits for that. */
  configure({ provider }) {
    const configuring = async (core, call) => {
      const config = evaluate(core.provider.schema, this.configuration.settings[provider], this);
      await core.configure(config, call);
    };
    if (!this.#configured.has(provider))
      this.#configured.set(provider, this.#call({ address: provider, provider }, configuring));
    return this.#configured.get(provider);
  }

  validate(block, config) {
    return this.#call(block, (core, { report }) => core.validate(block.definition, config, report));
  }

  async read(block, config) {
    await this.validate(block, config);
    if (block.kind === "data")
      return this.#call(block, (core, call) => core.readDataSource(block.definition, config, call));
    const { result, lease } = await this.#call(block, (core, call) =>
      core.openEphemeral(block.definition, config, call),
    );
    if (lease) this.#leases.set(block.address, lease);
    return result;
  }

  async close(block) {
    const lease = this.#leases.get(block.address);
    if (this.#leases.delete(block.address)) await this.#call(block, (core, call) => core.closeEphemeral(lease, call));
  }

  /** The result is undefined if the object is gone. */
  async refresh(block, object) {
    const stored = { state: object.attributes, notes: parsed(object.private) };
    const { state, notes } = await this.#call(block, (core, call) => core.refresh(block.definition, stored, call));
    if (!state) return undefined;
    checkStorable(block, state);
    return { ...object, attributes: state, private: JSON.stringify(notes) };
  }

  async import(block, id) {
    const { state, notes } = await this.#call(block, (core, call) => core.import(block.definition, id, call));
    const imported = { attributes: state, private: JSON.stringify(notes), provider: block.provider, dependencies: [] };
    return (
      (await this.refresh(block, imported)) ?? this.fail(block.address, "Cannot import non-existent remote object")
    );
  }

  /** The provider is not configured first, because Terraform does not configure it for a move. */
  async move(type, attributes, address) {
    const block = { ...describeAddress(this.host.provider, address), provider: "provider" };
    const source = { type, state: Buffer.from(JSON.stringify(attributes)) };
    return (await this.#attempt(block, (core) => core.move(block.definition, source))).result;
  }

  async plan(block, config, prior, options) {
    const instance = { state: prior?.attributes ?? null, notes: parsed(prior?.private) };
    const planning = (core, call) => core.plan(block.definition, config, instance, call);
    const { state, notes, replace } = await this.#call(block, planning, options);
    return { after: state, private: JSON.stringify(notes), replace };
  }

  /** A call that throws answers with the prior attributes and the plan's private data, as the service does. */
  async apply(block, config, prior, change) {
    const instance = { state: prior?.attributes ?? null, notes: parsed(change.private) };
    const { result = instance, failed } = await this.#attempt(block, async (core, call) => {
      const applied = await core.apply(block.definition, { config, planned: change.after, prior: instance }, call);
      // Encoding is what finds a value of the wrong type.
      toWire(block.definition, applied.state);
      return applied;
    });
    return { attributes: result.state, private: JSON.stringify(result.notes), failed };
  }
}
