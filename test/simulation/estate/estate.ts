import { credhubTf } from "../commands.js";
import { createWorld } from "../create-world.js";
import { Inspector } from "./inspector.js";
import { blocksOf, isSamePlace, leaves, placeOfState, root, typeOf } from "./places.js";
import { copyOfWorld } from "./recovery.js";

/** Unless the user wrote otherwise, a removal can be undone. */
const policyOf = ({ on_destroy, on_exists }, providerDefault = "trash") =>
  on_destroy ?? ((on_exists ?? "fail") === "fail" ? providerDefault : "retain");

/** This is what a plan sets out to do, in the inspector's terms. */
function intentOf({ changes, saved }, providerDefault) {
  const intent = { removals: [], targets: [], restores: [], appliedLeaves: [] };
  for (const [address, { action, before, after }] of Object.entries(changes)) {
    const [type, label] = address.split(".");
    if (type === "credhub_promotion") {
      const owner = Object.keys(changes).find((other) => other !== address && other.endsWith(`.${label}`));
      if (owner && changes[owner].after && action !== "no-op") intent.targets.push(placeOfState(changes[owner].after));
      continue;
    }
    const [from, to] = [before, after].map((attributes) => attributes && placeOfState(attributes));
    if (to && after.ca) intent.appliedLeaves.push(to);
    if (action === "no-op") continue;
    intent.targets.push(...[from, to].filter(Boolean));
    if (to && action !== "update" && after.on_exists === "adopt") intent.restores.push(to);
    if (!from || (to && isSamePlace(from, to))) continue;
    // A plan cannot name what a tainted resource leaves behind when it is renamed, so that is kept.
    intent.removals.push({
      ...from,
      policy: to && saved.state[address].tainted ? "retain" : policyOf(before, providerDefault),
    });
  }
  return intent;
}

/**
 * An estate is one server with two states, whose resources share names. It plays steps under an inspector, through
 * plans, applies and command lines alone, and adds up in `counts` how often each thing happened.
 */
export class Estate {
  /** Each state's resources are kept by address. */
  resources = [{}, {}];
  /** Commands pick from the places that a resource has had. */
  known = [];
  serial = 0;

  /** Beside those of a world, the options are `counts`, the inspector's `only`, and the provider's `on_destroy`. */
  constructor(flavour, options = {}, world = createWorld(flavour, options)) {
    const { counts = {}, only } = options;
    const count = (what) => (counts[what] = (counts[what] ?? 0) + 1);
    Object.assign(this, { world, options, count, hosts: [world.newHost(), world.newHost()] });
    this.inspector = new Inspector(world, { only, count });
  }

  copy() {
    const { world, options, resources, known, serial } = this;
    const copy = new Estate(world.flavour, options, copyOfWorld(world, options));
    Object.assign(copy, structuredClone({ resources, known, serial }));
    copy.inspector.memory = structuredClone(this.inspector.memory);
    for (const [index, host] of copy.hosts.entries()) host.state = this.hosts[index].state;
    return copy;
  }

  /**
   * The result is the outcome of the step's last run, if it had one. A `fault` strikes a request of the step, and with
   * `wipeAt` all custom metadata is replaced just before that request. `calls` then lists the step's requests.
   */
  async play({ times = 1, fault, wipeAt, ...step }) {
    let outcome;
    this.calls = [];
    this.mishap = { fault, wipeAt };
    for (let count = 0; count < times && outcome?.ok !== false; count++) outcome = await this[step.do](step);
    if (times > 10 && outcome?.ok) this.count("eleven writes in a row");
    return outcome;
  }

  add({ state = 0, resource }) {
    const { name, key } = resource;
    if (!this.known.some((place) => isSamePlace(place, resource))) this.known.push({ name, key });
    return this.#edit(state, { [`${typeOf(resource)}.r${++this.serial}`]: resource });
  }

  /** The resource that was removed last is added again, perhaps to the other state. */
  addAgain({ state, on_exists }) {
    const { removed } = this;
    return removed && this.add({ state, resource: { ...removed, ...(on_exists && { on_exists }) } });
  }

  change({ on, change }) {
    return this.#picking(on, (state, address, resource) => {
      if (resource.kind === "placeholder" && "staging" in change) return undefined;
      return this.#edit(state, { [address]: { ...resource, ...change } });
    });
  }

  renew({ on }) {
    return this.change({ on, change: { edition: ++this.serial } });
  }

  /** A password goes to the other one of these places that is of its kind. */
  rename({ on, name, key }) {
    return this.#picking(on, (_state, _address, resource) =>
      resource.kind === "password" ? this.change({ on, change: resource.key ? { key } : { name } }) : undefined,
    );
  }

  remove({ on }) {
    return this.#picking(on, (state, address, resource) => {
      this.removed = resource;
      return this.#edit(state, { [address]: undefined });
    });
  }

  replace({ on }) {
    return this.#picking(on, (state, address) => this.apply({ state, replace: [address] }));
  }

  renewAll({ state = 0 }) {
    const entries = Object.entries(this.resources[state]);
    const renewed = entries.map(([address, resource]) => [address, { ...resource, edition: ++this.serial }]);
    return this.#edit(state, Object.fromEntries(renewed));
  }

  async destroy({ state = 0 }) {
    const outcome = await this.apply({ state, destroy: true });
    if (outcome.wasPlanned) this.resources[state] = {};
    return outcome;
  }

  /** A person adds a key of their own to a map, as with `vault kv patch`. */
  supply({ name }) {
    const { contents } = this.world.server;
    const vendor = `supplied-${1000 + ++this.serial}-canary`;
    return this.inspector.byHand(() => contents.put(name, { ...contents.current(name)?.data, vendor }));
  }

  wipe() {
    return this.inspector.byHand(() => this.#wipeMetadata());
  }

  /** Without `on`, the command is for the place of the resource that was removed last. */
  async command({ command, on, options }) {
    const picked = on === undefined ? this.removed : this.known[on % this.known.length];
    const place = picked && command !== "rotate-ca" ? { name: picked.name, key: picked.key } : { name: root };
    // A command on a CA may reissue its leaves.
    const targets = [place, ...(place.name === root ? leaves : [])];
    const intent = {
      targets,
      restores: command === "restore" ? [place] : [],
      purges: command === "purge" ? [place] : [],
    };
    const line = [command, place.name, { key: place.key, ...options }];
    const outcome = await this.#run(intent, () => credhubTf(this.world, ...line));
    this.inspector.checkOutput(outcome);
    if (outcome.ok) this.count(command === "rotate-ca" ? `rotate-ca: ${outcome.result.step}` : command);
    return outcome;
  }

  plan({ state = 0, ...options }) {
    const blocks = blocksOf(this.resources[state], this.world.flavour);
    return this.hosts[state].configure({ provider: { on_destroy: this.options.on_destroy }, ...blocks }).plan(options);
  }

  async apply({ state = 0, replace, destroy }) {
    const host = this.hosts[state];
    const plan = await this.plan({ state, replace, destroy });
    this.inspector.checkOutput({ changes: plan.changes, errors: plan.errors, warnings: plan.warnings });
    if (!plan.ok) {
      this.count("refused plans");
      return plan;
    }
    const others = Object.values(this.hosts[1 - state].state).map(({ attributes }) => attributes);
    const own = Object.values(plan.changes).flatMap(({ after }) => after ?? []);
    const intent = { ...intentOf(plan, this.options.on_destroy), staying: [...others, ...own].map(placeOfState) };
    const outcome = await this.#run(intent, () => host.applySaved(plan));
    this.inspector.checkOutput({ state: host.state, errors: outcome.errors, warnings: outcome.warnings });
    if (outcome.ok) {
      const held = Object.keys(host.state).filter((address) => this.resources[state][address]);
      const ownerAt = (address) => {
        const attributes = host.attributes(address);
        const mayBePending = this.resources[state][address].staging === "unpromoted";
        return { ...placeOfState(attributes), id: attributes.id, mayBePending };
      };
      await this.inspector.noteOwners(state, held.map(ownerAt));
      this.count(`applies in state ${state}`);
    }
    return { ...outcome, wasPlanned: true };
  }

  /** The step's mishap befalls its first run, and none of the inspector's own requests. */
  #run(intent, act) {
    const { server } = this.world;
    const { fault, wipeAt } = this.mishap;
    this.mishap = {};
    return this.inspector.watch(intent, async () => {
      server.calls = [];
      server.setFault(fault);
      server.beforeCall = () => server.calls.length === wipeAt && this.#wipeMetadata();
      const outcome = await act();
      if (server.faultStruck) this.count("faults");
      const wasStopped = server.faultStruck && !outcome.ok;
      this.calls = [...server.calls];
      server.setFault();
      server.beforeCall = () => {};
      return { ...outcome, wasStopped };
    });
  }

  /** CredHub's metadata is part of a version, so nobody can wipe it. */
  #wipeMetadata() {
    const { contents } = this.world.server;
    if (!contents.putMetadata) return;
    for (const name of contents.names()) contents.putMetadata(name, { owner: "someone" });
    this.count("wipes");
  }

  /** Any number picks a resource of either state, so that a step misses only in an empty estate. */
  #picking(on, act) {
    const all = this.resources.flatMap((resources, state) =>
      Object.entries(resources).map((entry) => [state, ...entry]),
    );
    return all.length > 0 ? act(...all[on % all.length]) : undefined;
  }

  /** The edit is applied. One whose plan is refused is taken back, as a person would. */
  async #edit(state, changes) {
    const before = this.resources[state];
    this.resources[state] = Object.fromEntries(Object.entries({ ...before, ...changes }).filter(([, body]) => body));
    const outcome = await this.apply({ state });
    const isRefused = !outcome.ok && !outcome.wasStopped;
    // So is a new resource that could not be created, or every later apply would fail on it.
    const isStillborn = Object.keys(changes).some((address) => !before[address] && !this.hosts[state].state[address]);
    if (!outcome.wasPlanned || (isRefused && isStillborn)) this.resources[state] = before;
    return outcome;
  }
}

/** A failing sequence can be pasted into a test as it is printed. */
export async function playEstate(flavour, { steps, ...settings }, options = {}) {
  const estate = new Estate(flavour, { ...options, ...settings });
  for (const step of steps) await estate.play(step);
  await estate.inspector.checkOwed();
}
