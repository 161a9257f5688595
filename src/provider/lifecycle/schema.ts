import { attribute, type Config, type State } from "../../framework/schema.js";
import { checkDuration } from "../settings.js";
import { versionSchema } from "../version-attributes.js";
import { destroyPolicies } from "./destroy-policy.js";

/** Every resource that manages a secret has these attributes, besides those of its kind. */
export const managedSchema = {
  name: attribute
    .string(
      "The secret's full name. " +
        "Another name replaces the resource; a leading slash, or case on CredHub, makes no difference.",
    )
    .required(),
  rotate_interval: attribute
    .string("Write a new version once the current one is this old, such as `90d` or `1h30m`.", { check: checkDuration })
    .optionalKeepingEmpty(),
  rotation_triggers: attribute.stringMap(
    "Write a new version whenever this map changes. It is saved in state, so put no secret in it.",
  ),
  staged: attribute.bool(
    "Write each new version to `<name>.credhub-tf-next`, and leave it to `credhub_promotion` " +
      "to publish once its consumers have it. Until then, every plan changes `revision`.",
  ),
  on_exists: attribute.string(
    "If the name is taken at creation: `fail` (default), " +
      "`adopt` the secret as it is, or `overwrite` it with a new version.",
    { oneOf: ["fail", "adopt", "overwrite"] },
  ),
  on_drift: attribute.string(
    "For a version written elsewhere: `adopt` it (default for generated secrets), " +
      "or `repair` by writing a new one (default for `credhub_generic` without `data_wo_version`).",
    { oneOf: ["adopt", "repair"] },
  ),
  on_destroy: attribute.string(
    "Move the secret to the `trash`, `delete` every version for good, or `retain` it. " +
      "If `on_exists` is `fail` the default is the provider's `on_destroy`, and otherwise `retain`.",
    { oneOf: destroyPolicies },
  ),
  changed: attribute
    .bool("Inherited from orange-cloudfoundry/credhub: flipping it writes a new version. Prefer `rotation_triggers`.")
    .optionalKeepingEmpty(),
  ...versionSchema,
  exists: attribute.bool("Always true.").computed(),
  metadata: attribute
    .stringMap(
      "Metadata, saved in state as it is. If unset, the store's is kept. " +
        "On CredHub a generated secret takes an edit at its next version.",
    )
    .optionalComputed(),
  next_rotation_at: attribute
    .string("From when a plan will show a new version, in RFC 3339. Null if none is scheduled.")
    .computed(),
  rotation_reason: attribute
    .string("Why the current version was written, or in a plan, why the next one will be.")
    .computed(),
  last_generation: attribute.string("When the value was last written, in Unix seconds.").computed(),
  signature: attribute
    .string(
      "Equal to `fingerprint`. A hash inherited from orange-cloudfoundry/credhub " +
        "is kept while `plaintext_in_state` is on, until the next version.",
    )
    .computed(),
};

export type ManagedSchema = typeof managedSchema;

/** A resource has `key` or `keys`, whichever suits its type. A placeholder has neither. */
export interface KeyArguments {
  type?: string | null;
  key?: string | null;
  keys?: Record<string, string> | null;
}

/** Only some kinds have these arguments, and the shared life cycle takes them into account where they are set. */
type KindArguments = Omit<KeyArguments, "type"> & { renew_before?: string | null; usernames?: string[] | null };

export type Logins = Record<string, { id: string; revision: number }>;

export type ManagedConfig = Config<ManagedSchema> & KindArguments;
export type ManagedState = State<ManagedSchema> & KindArguments & { logins?: Logins | null };

/** A resource as the host keeps it. */
export interface Managed {
  state: ManagedState;
  notes?: unknown;
}
