import type { Call } from "../../framework/definitions.js";
import { mapValues } from "../../framework/values.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { nextRotation, type RotationFacts, unixSeconds } from "../../secrets/rotation.js";
import { connected, type Session } from "../session.js";
import { checkedPublicParts, describeVersion } from "../version-attributes.js";
import type { Family } from "./family.js";

/** The computed attributes of a resource whose current version this is. */
export function attributesOf(
  family: Family,
  version: SecretVersion,
  schedule: Pick<RotationFacts, "rotate_interval"> & Partial<RotationFacts>,
  call: Call & Session,
) {
  const described = describeVersion(version, connected(call).fingerprint);
  const parts = family.publicAttributes && checkedPublicParts(version, call.report);
  const shown = mapValues(family.publicAttributes ?? {}, (part) => parts?.[part] ?? null);
  const last_generation = schedule.last_generation ?? unixSeconds(version.createdAt);
  const rotation = nextRotation({ ...schedule, ...shown, last_generation });
  return {
    ...described,
    ...shown,
    last_generation,
    signature: described.fingerprint,
    next_rotation_at: rotation?.at ?? null,
  };
}

/** Null and empty are the same. */
export function sameMap(
  a: Record<string, string> | null | undefined,
  b: Record<string, string> | null | undefined,
): boolean {
  const entries = Object.entries(a ?? {});
  return entries.length === Object.keys(b ?? {}).length && entries.every(([key, value]) => b?.[key] === value);
}
