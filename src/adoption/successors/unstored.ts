import { withLeadingSlash } from "../../secrets/credential.js";
import { shapeOfKeyText } from "../../secrets/key-shape.js";
import { isReservedName } from "../../secrets/reserved-names.js";
import { roleOf } from "../old-blocks.js";
import type { Use } from "../references.js";
import { addressOf, type Instance, partsOf, textIn } from "../state.js";
import { keyArguments, lineBreakNotes, passwordArguments } from "./arguments.js";
import { reportTranslation } from "./stored-map.js";
import type { MatchContext, Successor } from "./successor.js";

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
export function movedShapeOf(generator: Instance, uses: Use[]) {
  if (roleOf(generator) === "password")
    return { type: "password", translation: passwordArguments(generator), stored: { password: "result" } } as const;
  const shape = shapeOfKeyText(textIn(generator, "private_key_pem"));
  const isRsa = shape?.algorithm === "rsa";
  const isUsedForSsh = uses.some(({ generated }) => generated?.attributes.includes("public_key_openssh"));
  const type = isRsa && !isUsedForSsh ? "rsa" : "ssh";
  // The tls provider had no private_key_openssh before its version 3.2.
  const stored = {
    private_key: isRsa || !textIn(generator, "private_key_openssh") ? "private_key_pem" : "private_key_openssh",
    public_key: type === "ssh" ? "public_key_openssh" : "public_key_pem",
  };
  const translation = keyArguments(type, shape, textIn(generator, stored.private_key));
  translation.notes.push(...lineBreakNotes(type, "public_key", textIn(generator, stored.public_key)));
  return { type, translation, stored } as const;
}

/**
 * A mover finds a new name below `folder` for a password or a key that only state holds. It remembers the names that it
 * has given, so that two generators cannot get the same one.
 */
export function createMover(folder: string, takenNames: Iterable<string>, context: MatchContext) {
  const { rules, findings, redactor, generatedValues } = context;
  const taken = new Set(takenNames);

  return (generator: Instance, uses: Use[]): Successor => {
    const name = nameBelow(folder, generator);
    const isTaken = taken.has(rules.nameKey(name)) || isReservedName(name);
    const fault = rules.nameFault(name) ?? (isTaken ? "That name is taken." : undefined);
    if (fault) {
      // The name replaces some characters of an instance's key, so a secret in that key would escape redaction there.
      const isPrintable = redactor.address(generator) === addressOf(generator);
      const shown = redactor.quoted(isPrintable ? name : folder);
      findings.leave(generator, `It cannot be stored as ${shown}. ${fault} Choose another folder, or move it by hand.`);
    }
    taken.add(rules.nameKey(name));
    const { type, translation, stored } = movedShapeOf(generator, uses);
    reportTranslation(translation, generator, context);
    const fields = Object.entries(stored).flatMap(([field, attribute]) => {
      const generated = generatedValues.equalTo(textIn(generator, attribute));
      return generated ? [[generated, field] as const] : [];
    });
    return {
      type,
      predecessor: generator,
      absorbs: [],
      arrival: "move",
      name,
      arguments: translation.arguments,
      fields: new Map(fields),
    };
  };
}
