import { faultsAt, isPicked } from "../sequences/effort.js";
import { Estate } from "./estate.js";
import { api, given, leafKey, map, one, published, root, web } from "./places.js";

const add = (resource, state = 0) => ({ do: "add", state, resource });
const keyed = (key, more) => ({ kind: "password", name: map, key, ...more });
const command = (name, on, options) => ({ do: "command", command: name, on, options });
const [renew, remove] = [
  { do: "renew", on: 0 },
  { do: "remove", on: 0 },
];
const [staged, deleting] = [{ staging: "promoted" }, { on_destroy: "delete" }];
const pending = { do: "change", on: 0, change: { staging: "unpromoted", edition: 99 } };

/** The first state's key has had two values, and so has a neighbour in the second state. */
const keys = (more) => [add(keyed("a", more)), add(keyed("b", more), 1), renew, { do: "renew", on: 1 }];
const secret = (more) => [add({ kind: "password", name: one, ...more }), renew];
const placeholder = (more) => [
  add({ kind: "placeholder", name: map, ...more }),
  add(keyed("a", { ...staged, ...more })),
  { do: "supply", name: map },
];
const signed = (...more) => [
  add({ kind: "ca", name: root }),
  add({ kind: "leaf", name: web }),
  add({ kind: "leaf", name: map, key: leafKey }),
  ...more,
];
const rotation = (...steps) => [
  ...signed().slice(0, 2),
  add({ kind: "leaf", name: api }, 1),
  ...steps.map((step) => command("rotate-ca", 0, { step })),
];

/** The last step of each scene is the one that meets the mishaps. */
export const scenes = {
  "creating a key": [...keys(), add(keyed("c"))],
  "rotating a key": [...keys(), renew],
  "rotating a staged key": [...keys(staged), renew],
  "writing over a neighbour's previous value": [...keys(), renew, { ...renew, times: 7 }, renew],
  "rotating a key by command": [...keys(), command("rotate", 0)],
  "rolling a key back": [...keys(), command("rollback", 0)],
  "promoting a key": [...keys(staged), pending, command("promote", 0)],
  "removing a key": [...keys(), remove],
  "removing a pending key": [...keys(staged), pending, remove],
  "deleting a pending key": [...keys({ ...staged, ...deleting }), pending, remove],
  "restoring a key": [...keys(), remove, command("restore", 0)],
  "removing a pending secret": [...secret(staged), pending, remove],
  "restoring a secret": [...secret(), remove, command("restore", 0)],
  "writing over a trashed secret": [...secret(), remove, ...secret(), { ...renew, times: 7 }, renew],
  "removing a filled placeholder": [add({ kind: "placeholder", name: given }), { do: "supply", name: given }, remove],
  "destroying a placeholder with a key": [...placeholder(), { do: "destroy" }],
  "deleting a placeholder with a key": [...placeholder(deleting), { do: "destroy" }],
  "deleting a placeholder whose key goes to the trash": [
    add({ kind: "placeholder", name: map, ...deleting }),
    add(keyed("b")),
    { do: "destroy" },
  ],
  "renewing a CA with its leaves": signed(renew),
  "staging a CA": rotation("stage"),
  "switching a CA": rotation("stage", "switch"),
  "reissuing a CA's leaves": rotation("stage", "switch", "reissue"),
  "retiring a CA": rotation("stage", "switch", "reissue", "retire"),
};

const complaintOf = ({ error, errors }) => error ?? errors.map(({ detail }) => detail).join(" ");

async function succeed(estate, step) {
  const outcome = await estate.play(step);
  if (outcome?.ok === false) throw new Error(`${JSON.stringify(step)} failed: ${complaintOf(outcome)}`);
}

/** This is what a step leaves, as far as it does not depend on chance: which places have a new value, or none. */
const effectOn = (estate, start) =>
  estate.known.map((place) => {
    const [before, after] = [start, estate].map(({ world }) => published(world.server, place));
    return after && (after === before ? "same" : "new");
  });

/** A version that nothing promotes is sent again by every plan, so it does not count. */
async function workLeft(estate, state) {
  const { ok, actions, errors } = await estate.plan({ state });
  const isDue = (address) => estate.resources[state][address]?.staging !== "unpromoted";
  return ok && !Object.keys(actions).some(isDue) ? undefined : JSON.stringify({ actions, errors });
}

/** Whatever stopped the step, doing it again and applying must leave what it would have left, and an empty plan. */
async function finish(estate, step, outcome, isDone) {
  const apply = (state) => estate.play({ do: "apply", state });
  if (step.do === "command") {
    // An apply records again what was only advisory. A command that had done its work may refuse to run again.
    if (!outcome.ok && !outcome.wasStopped) for (const state of [0, 1]) await apply(state);
    if (!outcome.ok && (!isDone() || !/^ro(tate|llback)$/.test(step.command))) await estate.play(step);
  } else if (!outcome.ok) {
    const [error] = (await apply(0)).errors;
    // A write whose reply was lost cannot be told from someone else's.
    if (/already exists/.test(error?.summary))
      Object.assign(estate.resources[0][error.address], { on_exists: "adopt", on_destroy: "trash" });
  }
  for (const state of [0, 1]) {
    if (!(await workLeft(estate, state))) continue;
    await succeed(estate, { do: "apply", state });
    const left = await workLeft(estate, state);
    if (left) throw new Error(`The last plan is not empty: ${left}`);
  }
  if (!isDone()) throw new Error("The step could not be finished.");
  await estate.inspector.checkOwed();
}

export const faults = (calls, turn) => faultsAt(calls, turn).map((fault) => ({ fault }));

/** Custom metadata is wiped before each request, and after the last. */
export const wipes = (calls) => [
  ...calls.map((_call, index) => ({ wipeAt: index + 1 })).filter(({ wipeAt }) => isPicked(calls, wipeAt)),
  { wipesAfter: true },
];

/** The scene's last step is played once for each mishap at each of its requests. The result counts the plays. */
export async function sweepScene(flavour, steps, mishapsAt, options) {
  const start = new Estate(flavour, options);
  for (const step of steps.slice(0, -1)) await succeed(start, step);
  const last = steps.at(-1);
  const nextStepOfCa = async (estate) => (await estate.play(command("rotate-ca", 0, { "dry-run": true }))).result?.step;

  const rehearsal = start.copy();
  await succeed(rehearsal, last);
  const all = mishapsAt(rehearsal.calls, steps.length);
  const effect = String(effectOn(rehearsal, start));
  const following = last.command === "rotate-ca" && (await nextStepOfCa(rehearsal));

  for (const { wipesAfter, ...mishap } of all) {
    const estate = start.copy();
    try {
      const outcome = await estate.play({ ...last, ...mishap });
      if (wipesAfter) await estate.play({ do: "wipe" });
      await finish(estate, last, outcome, () => String(effectOn(estate, start)) === effect);
      if (following && (await nextStepOfCa(estate)) !== following)
        throw new Error(`The next step is not ${following}.`);
    } catch (cause) {
      throw new Error(`With ${JSON.stringify({ wipesAfter, ...mishap })}: ${cause.message}`, { cause });
    }
  }
  return all.length;
}
