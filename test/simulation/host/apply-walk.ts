import { checkCompatible, checkStorable, HostCheckError } from "./checks.js";
import { dependenciesOf } from "./configuration.js";
import { planInstance } from "./plan-instance.js";
import { readInto } from "./plan-walks.js";
import { StepFailed } from "./run.js";
import { addressOf, blockOfObject, freeDeposedKey, isDeposed, put } from "./state.js";
import { walk } from "./walk.js";

/** The walk changes `state` in place, so the steps that succeeded are kept even if others fail. */
export async function applyWalk(run, state, changes) {
  const { blocks } = run.configuration;
  for (const [key, { attributes }] of Object.entries(state)) run.values.set(key, attributes);

  async function remove(block, key, planned) {
    const object = state[key];
    const change = isDeposed(key) ? await run.plan(block, null, object) : { after: null, private: planned.private };
    const { attributes, failed, ...result } = await run.apply(block, null, object, change);
    if (!failed) return put(state, key, undefined);
    if (attributes) state[key] = { ...object, attributes, ...result };
    throw new StepFailed();
  }

  async function write(block, planned, deposedKey) {
    const { address } = block;
    if (deposedKey) {
      state[deposedKey] = state[address];
      delete state[address];
    }
    const object = state[address];
    const change = await planInstance(run, block, object);
    const allowed = planned.action === "update" ? ["update", "no-op"] : ["create"];
    if (!allowed.includes(change.action))
      throw new HostCheckError(`Provider changed the action of ${address} from ${planned.action} to ${change.action}`);
    checkCompatible(block, "produced an inconsistent final plan", planned.after, change.after);
    if (change.action === "no-op") return;

    const { attributes, failed, ...result } = await run.apply(block, run.configOf(block), object, change);
    if (attributes) {
      checkStorable(block, attributes);
      if (!failed) checkCompatible(block, "produced an inconsistent result", change.after, attributes);
      const dependencies = dependenciesOf(blocks, address);
      state[address] = { attributes, ...result, tainted: failed && !object, provider: block.provider, dependencies };
      run.values.set(address, attributes);
    } else if (deposedKey) {
      state[address] = state[deposedKey];
      delete state[deposedKey];
    }
    if (failed) throw new StepFailed();
  }

  const read = (block) => readInto(run, state, block);
  const removalOf = (key) => `remove ${key}`;
  const dependentsOf = (key) =>
    Object.keys(state).filter((other) => state[other].dependencies.includes(addressOf(key)));
  const steps = [];
  for (const [key, change] of Object.entries(changes)) {
    const { action, createBeforeDestroy } = change;
    if (action === "no-op") continue;
    const block = blockOfObject(run, key, state[key] ?? {});
    const deposedKey = createBeforeDestroy && freeDeposedKey(state, key);
    if (action === "delete" || action === "replace") {
      const comesLast = deposedKey || isDeposed(key);
      const after = [...dependentsOf(key).map(removalOf), ...(comesLast ? [addressOf(key), ...dependentsOf(key)] : [])];
      steps.push({ key: removalOf(key), block, after, act: () => remove(block, deposedKey || key, change) });
    }
    if (action === "delete") continue;
    const after = [...dependenciesOf(blocks, key), ...(deposedKey ? [] : [removalOf(key)])];
    steps.push({ key, block, after, act: () => (action === "read" ? read(block) : write(block, change, deposedKey)) });
  }
  for (const block of blocks.values()) {
    const after = dependenciesOf(blocks, block.address);
    if (block.kind === "ephemeral" && changes[block.address])
      steps.push({ key: block.address, block, after, act: () => read(block) });
  }
  await walk(run, steps);
}
