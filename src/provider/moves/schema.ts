import { attribute, type State } from "../../framework/schema.js";
import type { ManagedSchema } from "../lifecycle/schema.js";

// The origin is a stored format. The value waits in an attribute, and not in the private notes, because hosts drop
// those notes when the plugin dies during an apply.
const originSchema = {
  type: attribute.string("The type of the resource that was moved.").computed(),
  name: attribute.string("The name of its secret, if it had one in Vault.").computed(),
  attributes: attribute.stringMap("Those of its attributes that hold the value.").computed().sensitive(),
};

export const moved_from = attribute.object(
  "Holds the value of a resource that was `moved` here from another provider, until an apply has stored it. " +
    "Otherwise null.",
  originSchema,
);

/** An origin is what state keeps of the resource that a `moved` block names in `from`. */
export type Origin = State<typeof originSchema>;

export type MovableSchema = ManagedSchema & { moved_from: typeof moved_from };
