import type { Diagnostics } from "../framework/diagnostics.js";
import { attribute } from "../framework/schema.js";
import { metadataText, type SecretVersion } from "../secrets/credential.js";
import { type Fingerprinter, revisionOf } from "../secrets/fingerprint.js";
import { type PublicParts, publicParts } from "../secrets/public-parts.js";
import { quoted } from "../secrets/text.js";

/** Data sources, ephemeral resources and resources all describe a version with these attributes. None is secret. */
export const versionSchema = {
  id: attribute.string("The version's id, usable as `cred_id`.").computed(),
  type: attribute
    .string("The credential type: `value`, `password`, `user`, `json`, `certificate`, `rsa` or `ssh`.")
    .computed(),
  exists: attribute.bool("False only if `allow_missing` is set and there is no such secret.").computed(),
  version_created_at: attribute.string("When the version was written, in RFC 3339.").computed(),
  metadata: attribute.stringMap("The store's metadata. Values that are not strings appear as JSON.").computed(),
  fingerprint: attribute.string("Changes when the secret does, and reveals nothing about it.").computed(),
  revision: attribute.integer("The fingerprint as a positive 31-bit integer, for `*_wo_version` arguments.").computed(),
};

export function describeVersion(version: SecretVersion, fingerprinter: Fingerprinter) {
  const fingerprint = fingerprinter(version);
  return {
    id: version.id,
    type: version.type,
    exists: true,
    version_created_at: version.createdAt,
    metadata: metadataText(version.metadata),
    fingerprint,
    revision: revisionOf(fingerprint),
  };
}

/** A reader with `allow_missing` gives these attributes for a secret that does not exist. */
export const missingVersion = {
  id: null,
  type: null,
  exists: false,
  version_created_at: null,
  metadata: null,
  fingerprint: null,
  revision: null,
};

export const publicSchema = {
  username: attribute.string("The user's name.").computed(),
  certificate: attribute.string("The certificate, as PEM.").computed(),
  ca: attribute
    .string("The signer's certificate, as PEM. During a CA rotation it may hold both of the CA's versions.")
    .computed(),
  chain: attribute
    .string("What a server presents: `certificate`, and then its signer unless that is a root.")
    .computed(),
  expiry_date: attribute.string("When the certificate expires, in RFC 3339.").computed(),
  public_key: attribute.string("The public key.").computed(),
  public_key_fingerprint: attribute
    .string("The SHA-256 of the SSH public key, in base64 without padding or prefix.")
    .computed(),
};

/** A reader may find a secret without versions, which has no time, and has an id only if fingerprints are keyed. */
export function describeValue(version: SecretVersion, fingerprinter: Fingerprinter) {
  const unpinned = version.id ? {} : { id: null, fingerprint: null, revision: null };
  return { ...describeVersion(version, fingerprinter), version_created_at: version.createdAt || null, ...unpinned };
}

export function checkedPublicParts(version: SecretVersion, report: Diagnostics): PublicParts {
  const parts = publicParts(version);
  for (const field of parts.withheld) {
    report.warn(
      "Text withheld from a public attribute",
      `The field "${field}" of ${quoted(version.name)} holds something besides certificates or public keys. ` +
        "It may be a private key, so only what parses as public is returned. " +
        "Store the secret again with each part in its own field.",
    );
  }
  return parts;
}
