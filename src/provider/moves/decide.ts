/** The decision of a move sees only these facts, which hold no secret. */
export interface MoveFacts {
  /** The moved resource's state may hold no value, or an unfit one, which cannot be of the wanted type. */
  value: "none" | "unfit" | "fit";
  /** The configured name is the one that the moved resource had in Vault. */
  keepsName: boolean;
  /** A secret of the configured name may hold the moved value in some version. Null means there is no such secret. */
  existing: { holdsValue: "currently" | "earlier" | "nowhere" } | null;
}

export type MoveRefusal = "value-unfit" | "value-differs" | "value-elsewhere";

export type MoveDecision =
  | { do: "write" }
  /** `isOutdated` means that the secret has had a newer version than the one that state knew. */
  | { do: "adopt"; isOutdated: boolean }
  | { do: "refuse"; because: MoveRefusal };

/** A moved value may leave state only if the store has it. No move writes over a secret. */
export function decideMove({ value, keepsName, existing }: MoveFacts): MoveDecision {
  if (value === "unfit") return { do: "refuse", because: "value-unfit" };
  if (value === "none")
    return keepsName && existing ? { do: "adopt", isOutdated: false } : { do: "refuse", because: "value-elsewhere" };
  if (!existing) return { do: "write" };
  if (existing.holdsValue === "nowhere") return { do: "refuse", because: "value-differs" };
  return { do: "adopt", isOutdated: existing.holdsValue === "earlier" };
}
