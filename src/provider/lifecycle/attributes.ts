import type { Call } from "../../framework/definitions.js";
import { mapValues } from "../../framework/values.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { nextRotation, type RotationFacts, unixSeconds } from "../../secrets/rotation.js";
import { connected, type Session } from "../session.js";
import { checkedPublicParts, describeVersion } from "../version-attributes.js";
import type { ResourceKind } from "./kind.js";

/** A null `last_generation` in the schedule starts the rotation interval again, from when this version was written. */
export function attributesOf(
  kind: ResourceKind,
  version: SecretVersion,
  schedule: Pick<RotationFacts, "rotate_interval"> & Partial<RotationFacts>,
  call: Call & Session,
) {
  const described = describeVersion(version, connected(call).fingerprint);
  const parts = kind.publicAttributes && checkedPublicParts(version, call.report);
  const shown = mapValues(kind.publicAttributes ?? {}, (part) => parts?.[part] ?? null);
  const last_generation = schedule.last_generation ?? unixSeconds(version.createdAt);
  const rotation = nextRotation({ ...schedule, ...shown, last_generation });
  return {
    ...described,
    ...shown,
    // Generated configuration repeats `metadata`, and an owner of keys may not set any, so its state shows none.
    metadata: call.ownedKeys ? {} : described.metadata,
    last_generation,
    signature: described.fingerprint,
    next_rotation_at: rotation?.at ?? null,
  };
}
