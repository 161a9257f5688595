import { createWorld } from "../create-world.js";
import { Auditor, Violation } from "./auditor.js";
import { edits } from "./edits.js";
import { Project, suppliedSecret } from "./project.js";

/** An adoption takes a secret as it is, and says with these warnings that another apply will bring it into line. */
const leavesWork = ["Adopted a secret that differs", "Metadata not written"];

const describe = ({ errors, actions }) => JSON.stringify({ actions, errors: errors.map(({ detail }) => detail) });

/** A player plays moves in a new world under an auditor, and adds up in `counts` how often each thing happened. */
export class Player {
  constructor(flavour, { providerDefault, counts = {}, ...options } = {}) {
    // A low limit makes short sequences reach Vault's pruning.
    this.world = createWorld(flavour, { maxVersions: 4, ...options });
    this.auditor = new Auditor(this.world);
    this.counts = counts;
    this.projects = [new Project(this.world.host), new Project(this.world.newHost())];
    for (const project of this.projects) project.providerDefault = providerDefault;
    for (const edition of [0, 1, 2, 3]) this.auditor.knowSecret(suppliedSecret(edition));
  }

  count(what, amount = 1) {
    this.counts[what] = (this.counts[what] ?? 0) + amount;
  }

  /** The result is the outcome of the round's run. A run that only saves a valid plan has none. */
  async playRound({ project: index = 0, edits: moves = [], run = { do: "apply" } }) {
    const project = this.projects[index];
    for (const move of moves) await edits[move.do](this, project, move);
    if (run.do === "applySaved" && project.savedPlans.length > 0)
      return this.#apply(project, project.savedPlans.pop(), run, "saved plans applied late");
    const saved = await this.#plan(project, run);
    if (!saved.plan.ok) return saved.plan;
    if (run.do === "savePlan") return void project.savedPlans.push(saved);
    if (run.meanwhile) await edits[run.meanwhile.do](this, project, run.meanwhile);
    const outcome = await this.#apply(project, saved, run, "applies");
    const isComplete = outcome.ok && !this.faultStruck && !run.meanwhile && !run.noRefresh && run.target === undefined;
    if (isComplete) await this.#checkSettled(project, run, outcome, saved.consent);
    return outcome;
  }

  async finish() {
    this.count("values that only the trash kept", await this.auditor.checkRestorable());
  }

  /** The auditor lets this command remove nothing, and checks its output for secrets. */
  async command(project, act) {
    const outcome = await this.auditor.watchHarmless(() => act(project.configure()));
    this.auditor.checkOutput(project.host, outcome);
    return outcome;
  }

  async #plan(project, { replace, target, destroy, noRefresh, planFault, meanwhile, do: command }) {
    const picked = (number) => (number === undefined || !project.pick(number) ? undefined : [project.pick(number)]);
    // Without a refresh, a staged resource asks the store again during apply, and hosts stop if the answer has changed.
    const isStaged = Object.values(project.host.state).some(({ attributes }) => attributes.staged);
    const refresh = !noRefresh || (isStaged && (meanwhile !== undefined || command === "savePlan"));
    const options = { destroy, refresh, target: picked(target), replace: destroy ? [] : picked(replace) };
    this.#startFault(planFault);
    const plan = await this.command(project, (host) => host.plan(options));
    this.callsOfPlan = this.#endFault();
    if (!plan.ok && !this.faultStruck) this.count("refused plans");
    return { plan, consent: plan.ok && this.auditor.consentTo(plan, project.providerDefault) };
  }

  async #apply(project, { plan, consent }, { fault }, countedAs) {
    const { server } = this.world;
    const before = new Map([...consent.replacedInPlace].map((key) => [key, server.contents.current(key)?.id]));
    this.#startFault(fault);
    const { outcome, removed } = await this.auditor.watch(consent, () => project.host.applySaved(plan));
    this.callsOfApply = this.#endFault();
    this.auditor.checkOutput(project.host, outcome);

    project.learnNames();
    if (outcome.errors[0]?.summary !== "Saved plan is stale") this.count(countedAs);
    if (this.faultStruck) this.count(`faults: ${fault.kind}`);
    else if (!outcome.ok) this.count("refused applies");
    for (const how of removed.values()) this.count(`removals: ${how}`);
    for (const [key, id] of before) {
      if (id && !removed.has(key) && server.contents.current(key)?.id !== id) this.count("hand-overs");
    }
    for (const { summary } of [...outcome.errors, ...outcome.warnings]) this.count(summary.replace(/^".*"/, "NAME"));
    return outcome;
  }

  #startFault(fault) {
    this.world.server.calls = [];
    this.world.server.setFault(fault);
  }

  /** The result lists the requests that the fault could have struck. */
  #endFault() {
    this.faultStruck = this.world.server.faultStruck;
    this.world.server.setFault();
    return [...this.world.server.calls];
  }

  async #checkSettled(project, { destroy }, { warnings, changes }, { shownByHost }) {
    const { nameKey } = this.world.server.contents;
    const keys = [...project.resources.values()].map(({ name }) => nameKey(name));
    // Two resources of one name overwrite each other for ever.
    if (new Set(keys).size < keys.length) return;
    // When one of two such resources goes, it takes its settings along, and the other then records its own.
    const hasLostTwin = Object.values(changes).some(
      ({ action, before }) => action === "delete" && !destroy && keys.includes(nameKey(before.name ?? "")),
    );
    if (hasLostTwin || warnings.some(({ summary }) => leavesWork.includes(summary))) {
      await this.playRound({ project: this.projects.indexOf(project) });
      return;
    }
    const next = await this.command(project, (host) => host.plan({ destroy }));
    // A reader may meet a secret of another type, or lose its secret to a removal that no plan call could see.
    const isExcused = ({ address, summary }) =>
      project.readers.has(address) &&
      (summary === "Wrong secret type" || shownByHost.has(nameKey(project.readers.get(address).name)));
    if (!next.ok && next.errors.every(isExcused)) return;
    // A version that nothing promotes is sent again by every plan.
    const isDue = (address) => project.resources.get(address)?.staging === "unpromoted";
    if (!next.ok || !Object.keys(next.actions).every(isDue))
      throw new Violation(`The plan after a successful apply is not empty: ${describe(next)}`);
    this.count("empty plans after an apply");
  }
}

export async function playSequence(flavour, { resource, rounds, ...settings }, options = {}) {
  const player = new Player(flavour, { ...settings, ...options });
  for (const round of [{ edits: [{ do: "add", resource }] }, ...rounds]) await player.playRound(round);
  await player.finish();
}
