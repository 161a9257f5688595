import { isWhollyKnown } from "../../../src/framework/values.js";
import { checkPlanned, same } from "./checks.js";
import { withChangesIgnored } from "./configuration.js";

/** Hosts plan a configured resource in this way twice: in the plan, and again just before they apply it. */
export async function planInstance(run, block, object, { forceReplace = false } = {}) {
  const config = run.configOf(block);
  await run.validate(block, config);

  const prior = object?.tainted ? undefined : object;
  const before = prior?.attributes;
  const seen = withChangesIgnored(block, config, before);
  const first = await run.plan(block, seen, prior);
  checkPlanned(block, seen, before, first.after);
  const replacement = { action: "replace", createBeforeDestroy: block.createBeforeDestroy };
  if (!prior) return { ...first, ...(object ? replacement : { action: "create" }) };

  const differs = (name) => !isWhollyKnown(first.after[name]) || !same(first.after[name], before[name]);
  if (!forceReplace && !first.replace.some(differs))
    return { ...first, action: Object.keys(before).some(differs) ? "update" : "no-op" };

  const second = await run.plan(block, config, { private: first.private }, { showsWarnings: false });
  checkPlanned(block, config, null, second.after);
  return { ...second, ...replacement };
}
