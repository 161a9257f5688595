import type { SecretVersion } from "../../secrets/credential.js";
import type { JsonObject } from "../../secrets/json.js";
import { parseCertificates, publicParts } from "../../secrets/public-parts.js";

export const hasMetadata = ({ metadata }: Pick<SecretVersion, "metadata">) => Object.keys(metadata ?? {}).length > 0;

const trustsTwoVersions = (version: SecretVersion) => parseCertificates(publicParts(version).ca).length > 1;

/**
 * The copies are the versions that hold one certificate, newest first. A server that concatenates CAs drops the
 * metadata when it makes a copy, which it does on entering or leaving a rotation, so an older copy's metadata still
 * counts. Metadata that went missing at any other time was removed on purpose.
 */
export function metadataOf(copies: SecretVersion[]): JsonObject | null {
  const index = copies.findIndex(hasMetadata);
  const [labelled, next] = [copies[index], copies[index - 1]];
  if (!labelled) return null;
  return !next || trustsTwoVersions(labelled) || trustsTwoVersions(next) ? labelled.metadata : null;
}
