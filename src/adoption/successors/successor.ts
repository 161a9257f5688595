import type { HclObject } from "../../hosts/hcl/write.js";
import type { OwnedKeys } from "../../secrets/owned-keys.js";
import type { Recipe } from "../../secrets/recipe.js";
import type { Rules } from "../../stores/store.js";
import type { Findings } from "../findings.js";
import type { GeneratedValue, GeneratedValues } from "../old-blocks.js";
import type { Redactor } from "../redactor.js";
import type { Instance } from "../state.js";

/**
 * A successor is one instance of a block of this provider, to be printed. It is dropped if its predecessor stays.
 */
export interface Successor {
  /** The type is written without `credhub_`. Only `json` is a data source. */
  type: Recipe["type"] | "generic" | "json";
  /** The predecessor is the old instance whose label and instance keys the successor takes. */
  predecessor: Instance;
  /** The successor replaces these old instances as well as its predecessor. */
  absorbs: Instance[];
  arrival: "import" | "move" | "read";
  name: string;
  /** The successor writes only these keys. If they are undefined, it has the whole secret. */
  owned?: OwnedKeys | undefined;
  /** The arguments leave out `name`, `key`, `keys` and the input of a copy, which are added when the HCL is written. */
  arguments: HclObject;
  /** Each generated value is mapped to the successor's field that holds it, so that references can be rewritten. */
  fields: Map<GeneratedValue, string>;
  /** A copy takes its value from a field of another successor, and follows that field through rotations. */
  copyOf?: { original: Successor; field: string };
}

export interface MatchContext {
  rules: Rules;
  generatedValues: GeneratedValues;
  redactor: Redactor;
  findings: Findings;
}

/** A translation holds the arguments that carry a generator's settings over, and says where they fall short. */
export interface Translation {
  arguments: HclObject;
  /**
   * A fault makes the block stay, because the next version would be another kind of secret, or the first apply would
   * write one.
   */
  faults: string[];
  /** A note tells of a lesser difference in the next version, and does not stop the takeover. */
  notes: string[];
}
