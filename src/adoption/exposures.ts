import type { Discretion } from "./discretion.js";
import { roleOf } from "./old-blocks.js";
import type { Replaced } from "./references.js";
import { type Instance, type State, textIn } from "./state.js";
import { distinct, type Remark } from "./verdicts.js";

const isOfOldProvider = ({ type }: Instance) => /^(data\.)?(random|tls|vault)_/.test(type);

/** The old providers also mark attributes as sensitive in types that have no successor, such as `random_bytes`. */
function unreplacedAttributes(instance: Instance): string[] {
  const marked = isOfOldProvider(instance) ? instance.sensitivePaths.map(([name]) => String(name)) : [];
  return marked.filter((name) => textIn(instance, name));
}

/**
 * An exposure is a secret that state holds outside the old blocks, and would still hold once references are rewritten.
 */
export function findExposures({ instances, outputs }: State, replaced: Replaced[], discretion: Discretion): Remark[] {
  const references = new Set(replaced.flatMap(({ usedBy }) => usedBy));
  function search(holder: string, members: Record<string, unknown>, unreplaced: string[] = []): Remark[] {
    return Object.entries(members).flatMap(([name, value]) => {
      const address = `${holder}.${discretion.shown(name)}`;
      if (references.has(address)) return [];
      const stored = discretion.storedSecretIn(value);
      if (stored) return [{ address, text: `It holds the value of ${stored}.` }];
      return unreplaced.includes(name)
        ? [{ address, text: "It is sensitive, and its type cannot be taken over." }]
        : [];
    });
  }

  const inResources = instances
    .filter((instance) => !roleOf(instance))
    .flatMap((instance) => search(discretion.block(instance), instance.attributes, unreplacedAttributes(instance)));
  return distinct([...inResources, ...search("output", outputs)]);
}
