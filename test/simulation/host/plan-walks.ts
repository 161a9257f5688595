import { isWhollyKnown } from "../../../src/framework/values.js";
import { dependenciesOf } from "./configuration.js";
import { planInstance } from "./plan-instance.js";
import { StepFailed } from "./run.js";
import { addressOf, blockOfObject, isManaged, put } from "./state.js";
import { walk } from "./walk.js";

/** Validation is the first walk of a plan. No provider is configured yet, and no reference is known. */
export async function validateWalk(run) {
  for (const block of run.configuration.blocks.values()) {
    await run.validate(block, run.configOf(block)).catch((error) => {
      if (!(error instanceof StepFailed)) throw error;
    });
  }
}

const stepsOfBlocks = (run, act) =>
  [...run.configuration.blocks.values()].map((block) => ({
    key: block.address,
    block,
    after: block.dependencies,
    act: () => act(block),
  }));

export async function readInto(run, state, block) {
  const attributes = await run.read(block, run.configOf(block));
  run.values.set(block.address, attributes);
  if (block.kind === "data") state[block.address] = { attributes, provider: block.provider, dependencies: [] };
}

async function planRemoval(run, block, object) {
  return { ...(await run.plan(block, null, object)), action: "delete", before: object.attributes };
}

/** The walk refreshes `state` in place, and resolves with the changes by key. */
export async function planWalk(run, state, { refresh = true, refreshOnly = false, replace = [], target, destroy }) {
  const { blocks, imports } = run.configuration;
  const changes = {};

  async function refreshed(block, key) {
    if (refresh && state[key]) put(state, key, await run.refresh(block, state[key]));
    return state[key];
  }

  async function planResource(block) {
    const { address } = block;
    const isImported = !state[address] && address in imports && !destroy;
    if (isImported) state[address] = await run.import(block, imports[address]);
    const object = isImported ? state[address] : await refreshed(block, address);
    if (refreshOnly) return run.values.set(address, object?.attributes);
    const change = await planInstance(run, block, object, { forceReplace: replace.includes(address) });
    changes[address] = { ...change, before: object?.attributes, isImported };
    return run.values.set(address, change.after);
  }

  async function planReader(block) {
    const isChanging = (dependency) => (changes[dependency]?.action ?? "no-op") !== "no-op";
    // An ephemeral resource is no change, but the entry has apply open it again.
    if (block.kind === "ephemeral") changes[block.address] = { action: "no-op" };
    if (isWhollyKnown(run.configOf(block)) && !block.dependencies.some(isChanging)) await readInto(run, state, block);
    else if (block.kind === "data") changes[block.address] = { action: "read" };
  }

  async function planOrphan(block, key) {
    const object = await refreshed(block, key);
    if (object && !refreshOnly) changes[key] = await planRemoval(run, block, object);
  }

  const steps = stepsOfBlocks(run, (block) => (block.kind === "resource" ? planResource(block) : planReader(block)));
  for (const key of Object.keys(state).filter((candidate) => !blocks.has(candidate))) {
    const block = blockOfObject(run, key, state[key]);
    if (isManaged(key)) steps.push({ key, block, after: [], act: () => planOrphan(block, key) });
    else delete state[key];
  }
  const targeted = target?.flatMap((address) => [address, ...dependenciesOf(blocks, address)]);
  await walk(
    run,
    steps.filter(({ key }) => targeted?.includes(addressOf(key)) ?? true),
  );
  return changes;
}

/** Besides importing its one resource, the `import` command reads the data sources. */
export async function importWalk(run, state, address, id) {
  for (const [key, { attributes }] of Object.entries(state)) run.values.set(key, attributes);
  async function act(block) {
    if (block.address === address) state[address] = await run.import(block, id);
    else if (block.kind !== "resource" && isWhollyKnown(run.configOf(block))) await readInto(run, state, block);
  }
  await walk(run, stepsOfBlocks(run, act));
}

/** A plan to destroy ends with this walk, which neither refreshes nor reads. */
export async function destroyWalk(run, state, { target }) {
  const changes = {};
  const isTargeted = (key) =>
    !target || [addressOf(key), ...state[key].dependencies].some((address) => target.includes(address));
  const steps = [];
  for (const key of Object.keys(state).filter(isTargeted)) {
    const block = blockOfObject(run, key, state[key]);
    const act = async () => {
      changes[key] = await planRemoval(run, block, state[key]);
    };
    if (isManaged(key)) steps.push({ key, block, after: [], act });
    else delete state[key];
  }
  await walk(run, steps);
  return changes;
}
