import * as v from "valibot";
import { credentialTypes, type SecretVersion } from "../../secrets/credential.js";
import type { JsonObject } from "../../secrets/json.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { anyJson } from "../replies.js";
import { decodeMetadata } from "./records.js";

export const versionReply = v.object({
  id: v.string(),
  name: v.string(),
  type: v.picklist(credentialTypes),
  version_created_at: v.pipe(v.string(), v.isoTimestamp()),
  metadata: v.optional(anyJson),
  value: anyJson,
  generated: v.nullish(v.boolean()),
  certificate_authority: v.nullish(v.boolean(), null),
  transitional: v.optional(v.boolean(), false),
});
export type VersionReply = v.InferOutput<typeof versionReply>;

/** When the reply to a write is lost, the version that is read back stands in for the reply's body. */
export const asReplyBody = (version: VersionReply): JsonObject => ({
  ...version,
  metadata: version.metadata ?? null,
  generated: version.generated ?? null,
});

export const versionsReply = v.object({ data: v.tupleWithRest([versionReply], versionReply) });

export function toVersion({
  id,
  name,
  type,
  version_created_at,
  metadata,
  value,
  generated,
}: VersionReply): SecretVersion {
  return {
    id,
    name,
    type,
    createdAt: version_created_at,
    ...decodeMetadata(metadata),
    generated: generated ?? undefined,
    value: new Plaintext(value),
  };
}

export const isUuid = (text: string) => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);
