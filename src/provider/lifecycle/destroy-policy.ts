/** The policies run from the harshest to the gentlest, which `gentlerOf` relies on. */
export const destroyPolicies = ["delete", "trash", "retain"] as const;

export type DestroyPolicy = (typeof destroyPolicies)[number];

interface PolicyArguments {
  on_destroy: DestroyPolicy | null;
  on_exists: string | null;
}

/** A resource that may have taken over someone else's secret leaves it in the store, unless it says otherwise. */
export function destroyPolicyOf({ on_destroy, on_exists }: PolicyArguments, byDefault: DestroyPolicy): DestroyPolicy {
  return on_destroy ?? ((on_exists ?? "fail") === "fail" ? byDefault : "retain");
}

export function gentlerOf<Policy extends DestroyPolicy>(a: Policy, b: Policy): Policy {
  return destroyPolicies.indexOf(a) > destroyPolicies.indexOf(b) ? a : b;
}
