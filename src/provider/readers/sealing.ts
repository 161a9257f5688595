import { attribute } from "../../framework/schema.js";
import { Dynamic } from "../../framework/values.js";
import { sealedHint } from "../../secrets/sealed-hint.js";
import type { Kind, SecretPart } from "./kinds.js";

/** The deprecation notice is the only hook that hosts fire on a reference to an attribute. */
export function sealedAttribute(kind: Kind, part: SecretPart) {
  return attribute
    .dynamic(
      `${part.attribute.spec.description} Sealed unless \`plaintext_in_state\` is true. ${sealedHint(kind.name)}`,
    )
    .computed()
    .sensitive()
    .deprecated(
      "Data sources are saved in state, so this secret is sealed unless plaintext_in_state is true. " +
        `${sealedHint(kind.name)}`,
    );
}

/**
 * A nested object converts to no string, list or map of strings, so wiring it into an argument fails the plan.
 * A null or a bare fingerprint would be applied as somebody's password instead.
 */
export function sealed(kind: Kind, fingerprint: string | null): Dynamic {
  return new Dynamic(["object", { sealed: ["object", { fingerprint: "string", hint: "string" }] }], {
    sealed: { fingerprint, hint: sealedHint(kind.name) },
  });
}
