import { hasLiteral } from "../hosts/hcl/write.js";
import { keyNames } from "../secrets/owned-keys.js";
import { type Role, roleOf } from "./old-blocks.js";
import { type Instance, partsOf, textsIn } from "./state.js";
import type { Matching, Successor } from "./successors/successor.js";
import type { Uses } from "./uses.js";

const whyUnreplaced: Partial<Record<Role, string>> = {
  password: "No secret holds its value. To store it, give a folder with --store-under; to search more, give --path.",
  key: "No secret holds this key pair. To store it, give a folder with --store-under; to search more, give --path.",
  certificate: "No secret holds it together with its private key. Store both in one secret, or search with --path.",
  request: "No certificate that can be taken over was issued for it.",
};

/** A block stays if an instance has no successor, or if something uses a value of it that the successor lacks. */
function leaveUnreplaced(successors: Successor[], instances: Instance[], uses: Uses, { verdicts }: Matching): void {
  const replaced = new Set(successors.flatMap(({ namesake, absorbs }) => [namesake, ...absorbs]));
  for (const instance of instances) {
    const role = roleOf(instance);
    if (role && !replaced.has(instance))
      verdicts.leaveOtherwise(instance, whyUnreplaced[role] ?? "Nothing can replace it.");
  }
  const offered = new Set(successors.flatMap(({ fields }) => [...fields.keys()]));
  for (const { place, product } of [...uses.values()].flat())
    if (product && replaced.has(product.generator) && !offered.has(product))
      verdicts.leave(product.generator, `${place} uses its ${product.attributes[0]}, which the store would not have.`);
}

/** A block stays if printing its successor would show a secret, or if HCL cannot spell one of its texts exactly. */
function leaveUnlessPrintable(instance: Instance, texts: Record<string, unknown>, { discretion, verdicts }: Matching) {
  for (const [what, value] of Object.entries(texts)) {
    const objection = discretion.objectionTo(textsIn(value));
    if (objection) verdicts.leave(instance, `Its ${what} ${objection}`);
    else if (!textsIn(value).every(hasLiteral))
      verdicts.leave(instance, `Its ${what} is not in Unicode's composed form, so HCL cannot spell it.`);
  }
}

/** These arguments hold only this provider's own words, or were checked when they were made. */
const uncheckedArguments = /^(type|on_destroy|rotation_triggers|metadata|key_algorithm|(extended_)?key_usage)$/;

/** These checks need all the successors. Each block that fails one is recorded in `matching.verdicts`. */
export function checkSuccessors(successors: Successor[], instances: Instance[], uses: Uses, matching: Matching): void {
  leaveUnreplaced(successors, instances, uses, matching);
  for (const instance of instances.filter(roleOf)) {
    if (instance.isDoomed) matching.verdicts.leave(instance, "It is tainted or deposed. Apply or untaint it first.");
    leaveUnlessPrintable(instance, { address: partsOf(instance).map(({ name, key }) => [name, key]) }, matching);
  }
  for (const { namesake, name, owned, arguments: given } of successors) {
    const stated = Object.entries(given).filter(([argument]) => !uncheckedArguments.test(argument));
    const texts = { "secret's name": name, "secret's key": owned && keyNames(owned), ...Object.fromEntries(stated) };
    leaveUnlessPrintable(namesake, texts, matching);
  }
}
