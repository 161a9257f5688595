import { isDeepStrictEqual } from "node:util";
import type { Notice, Reason } from "./decision.js";
import type { EditFacts, GeneratedValueFacts, SuppliedValueFacts } from "./facts.js";
import { hasDrifted } from "./notes.js";

/** A verdict has a reason if the value's arguments, or a version written elsewhere, call for a new version. */
export interface ValueVerdict {
  reason?: Reason | undefined;
  notices?: Notice[];
}

export function decideGeneratedValue({ config, prior, notes }: EditFacts, value: GeneratedValueFacts): ValueVerdict {
  if (notes.imported) {
    if (value.unmet.length > 0) return { reason: { is: "import-unmet", names: value.unmet } };
    // A written configuration lacks the import's triggers, so its first plan only records the arguments.
    if (!isDeepStrictEqual(config.rotation_triggers, prior.rotation_triggers)) return {};
  }
  // An import that gets here had an empty first plan, so its state holds the configuration's duration, and an edit of
  // that counts. An edited signer does not: it may only be spelt another way, and a refresh notices if it is another.
  const names = notes.imported ? value.unverifiable.filter((name) => name === "duration") : value.edited;
  if (names.length > 0) return { reason: { is: "arguments-changed", names } };
  if (notes.midRotation) return {};
  if (notes.signerChanged) return { reason: { is: "signer-changed" } };
  return hasDrifted(notes, prior.id) && config.on_drift === "repair" ? { reason: { is: "drifted" } } : {};
}

export function decideSuppliedValue({ config, prior, notes }: EditFacts, value: SuppliedValueFacts): ValueVerdict {
  const { inputVersion, isEdited } = value;
  const isDrifted = hasDrifted(notes, prior.id);
  const adoptsDrift = config.on_drift === "adopt";
  if (!value.hasInput) return {};

  if (inputVersion !== "unset" && notes.imported) return { notices: [{ is: "left-imported" }] };
  if (inputVersion === "changed") return { reason: { is: "input-version-changed" } };
  if (inputVersion === "same") {
    if (value.type !== prior.type?.toLowerCase()) return { reason: { is: "type-changed" } };
    return isDrifted && !adoptsDrift ? { notices: [{ is: "left-pinned" }] } : {};
  }

  if ((isEdited === false && !isDrifted) || value.isCurrent) return {};
  if (isEdited || !isDrifted) return { reason: { is: "value-changed" } };
  if (!adoptsDrift) return { reason: { is: "value-drifted" } };
  // No hash of a write-only input is kept, so an edit shows only against the version that this resource last wrote.
  if (isEdited === false || value.isLastWritten) return {};
  return value.isLastWritten === false
    ? { reason: { is: "value-changed" } }
    : { notices: [{ is: "left-unverifiable" }] };
}
