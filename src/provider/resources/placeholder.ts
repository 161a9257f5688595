import { attribute } from "../../framework/schema.js";
import { noValue } from "../../managed/whole.js";
import { managedSecret } from "../lifecycle/resource.js";
import { managedSchema } from "../lifecycle/schema.js";

const { name, on_destroy, fingerprint, revision } = managedSchema;

const schema = {
  name,
  metadata: attribute
    .stringMap(
      "Metadata, saved in state as it is. If unset, the store's is kept. " +
        "CredHub keeps it with each version, so there the next apply copies a value that was written without it.",
    )
    .optionalComputed(),
  on_exists: attribute.string("If the name is taken at creation: `fail` (default), or `adopt` the secret as it is.", {
    oneOf: ["fail", "adopt"],
  }),
  on_destroy,
  filled: attribute.bool("Whether someone has supplied the value.").computed(),
  id: attribute
    .string("The version's id, usable as `cred_id`. Reading it fails until the placeholder is filled.")
    .computed(),
  fingerprint,
  revision,
};

// The life cycle sees a placeholder as a supplied value whose input is withheld, and so never writes a value for it.
export const placeholderResource = managedSecret({
  name: "credhub_placeholder",
  description:
    "Owns a secret's name and metadata, while a person supplies the value. No stand-in value is ever readable.",
  schema,
  isGenerated: false,
  isPlaceholder: true,
  type: () => "json",
  observeValue: async () => ({ origin: "supplied", type: "json", hasInput: false, inputVersion: "unset" }),
  matches: async () => true,
  newValue: async () => noValue,
});
