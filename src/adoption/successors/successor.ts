import type { HclObject } from "../../hosts/hcl/write.js";
import type { OwnedKeys } from "../../secrets/owned-keys.js";
import type { Recipe } from "../../secrets/recipe.js";
import type { Rules } from "../../stores/store.js";
import type { Discretion } from "../discretion.js";
import type { Product, Products } from "../products.js";
import type { Instance } from "../state.js";
import type { Verdicts } from "../verdicts.js";

/** One instance of a block of this provider that is to be printed. It is dropped if its namesake stays. */
export interface Successor {
  /** Its type without `credhub_`. The one data source is `json`. */
  type: Recipe["type"] | "generic" | "json";
  /** The old instance whose label and keys it takes. */
  namesake: Instance;
  /** The other old instances that it replaces. */
  absorbs: Instance[];
  arrival: "import" | "move" | "read";
  name: string;
  /** These are the keys that it writes, or undefined if it has the whole secret. */
  owned?: OwnedKeys | undefined;
  /** Its arguments, apart from `name`, `key`, `keys` and the input of a copy. */
  arguments: HclObject;
  /** Which of its fields holds each generated value. */
  fields: Map<Product, string>;
  /** This is set if its value is a field of another successor, which it is to follow through rotations. */
  copyOf?: { original: Successor; field: string };
}

/** Every step of the matching works with these. */
export interface Matching {
  rules: Rules;
  products: Products;
  discretion: Discretion;
  verdicts: Verdicts;
}

/** The arguments that carry a generator's settings over, and what keeps them from doing so. */
export interface Translation {
  arguments: HclObject;
  /** With any of these, the next version would be another kind of secret, or the first apply would write one. */
  faults: string[];
  /** Lesser differences of the next version. */
  notes: string[];
}
