import { textMember } from "../../secrets/credential.js";
import { isJsonObject, type Json, type JsonObject } from "../../secrets/json.js";
import { timestamp } from "../../secrets/text.js";
import type { Version } from "./table.js";

export function versionView(version: Version, { concatenateCas = false } = {}): JsonObject {
  return {
    type: version.type,
    version_created_at: timestamp(version.createdAt),
    id: version.id,
    name: version.credential.name,
    metadata: version.metadata,
    value: concatenateCas ? withBothCas(version) : version.value,
    ...certificateFlags(version),
  };
}

export function certificateFlags(version: Version): JsonObject {
  const { certificate, credential } = version;
  if (!certificate) return {};
  return {
    expiry_date: timestamp(certificate.expiresAt),
    transitional: credential.transitional === version,
    certificate_authority: certificate.isCa,
    self_signed: certificate.selfSigned,
    ...(certificate.generated === undefined ? {} : { generated: certificate.generated }),
  };
}

function withBothCas({ value, certificate }: Version): Json {
  const ca = textMember(value, "ca");
  if (!certificate?.otherCa || !ca || !isJsonObject(value)) return value;
  return { ...value, ca: `${ca.trim()}\n${certificate.otherCa.trim()}\n` };
}
