import { withLeadingSlash } from "../../secrets/credential.js";
import { shapeOfKeyText } from "../../secrets/key-shape.js";
import { isReservedName } from "../../secrets/reserved-names.js";
import { roleOf } from "../old-blocks.js";
import { addressOf, type Instance, partsOf, textIn } from "../state.js";
import type { Use } from "../uses.js";
import { reportTranslation } from "./home.js";
import { keyArguments } from "./key-arguments.js";
import { passwordArguments } from "./password-arguments.js";
import type { Matching, Successor } from "./successor.js";

/** `module.app["eu"].random_password.db` goes to `<folder>/app/eu/db`. */
function nameBelow(folder: string, generator: Instance): string {
  const segments = partsOf(generator)
    .flatMap(({ name, key }) => (key === undefined ? [name] : [name, String(key)]))
    .map((segment) => segment.replace(/[^\w.-]|^\.*$/g, "_"));
  return [withLeadingSlash(folder).replace(/\/+$/, ""), ...segments].join("/");
}

/**
 * The shape is that of the resource to which a `moved` block can bring this value. `stored` names the old attribute
 * that each of its fields is taken from.
 */
function shapeOf(generator: Instance, uses: Use[]) {
  if (roleOf(generator) === "password")
    return { type: "password", translation: passwordArguments(generator), stored: { password: "result" } } as const;
  const shape = shapeOfKeyText(textIn(generator, "public_key_pem"));
  const isRsa = shape?.algorithm === "rsa";
  const isUsedForSsh = uses.some(({ product }) => product?.attributes.includes("public_key_openssh"));
  const type = isRsa && !isUsedForSsh ? "rsa" : "ssh";
  const stored = {
    private_key: isRsa ? "private_key_pem" : "private_key_openssh",
    public_key: type === "ssh" ? "public_key_openssh" : "public_key_pem",
  };
  return { type, translation: keyArguments(type, shape, textIn(generator, stored.private_key)), stored } as const;
}

/**
 * A mover finds a new name below `folder` for a password or a key that only state holds. It remembers the names that it
 * has given, so that two generators cannot get the same one.
 */
export function createMover(folder: string, takenNames: Iterable<string>, matching: Matching) {
  const { rules, verdicts, discretion, products } = matching;
  const taken = new Set(takenNames);

  return (generator: Instance, uses: Use[]): Successor => {
    const name = nameBelow(folder, generator);
    const isTaken = taken.has(rules.nameKey(name)) || isReservedName(name);
    const takenFault = isTaken ? "That name is taken. Choose another folder, or move it yourself." : undefined;
    const fault = rules.nameFault(name) ?? takenFault;
    if (fault) {
      // The name replaces some characters of an instance's key, so a secret in that key would escape redaction there.
      const isPrintable = discretion.address(generator) === addressOf(generator);
      verdicts.leave(generator, `It cannot be stored as ${discretion.quoted(isPrintable ? name : folder)}. ${fault}`);
    }
    taken.add(rules.nameKey(name));
    const { type, translation, stored } = shapeOf(generator, uses);
    reportTranslation(translation, generator, matching);
    const fields = Object.entries(stored).flatMap(([field, attribute]) => {
      const product = products.equalTo(textIn(generator, attribute));
      return product ? [[product, field] as const] : [];
    });
    return {
      type,
      namesake: generator,
      absorbs: [],
      arrival: "move",
      name,
      arguments: { ...translation.arguments, on_destroy: "trash" },
      fields: new Map(fields),
    };
  };
}
