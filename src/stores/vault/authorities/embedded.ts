import { documentOf, type SecretVersion } from "../../../secrets/credential.js";
import { certificateOf } from "../../../secrets/inspection.js";
import type { Json } from "../../../secrets/json.js";
import { Plaintext } from "../../../secrets/plaintext.js";
import { parseCertificates } from "../../../secrets/public-parts.js";

function textsIn(value: Json, path: string[]): { field: string; text: string }[] {
  if (typeof value === "string") return [{ field: path.join("."), text: value }];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, member]) => textsIn(member, [...path, key]));
}

/**
 * A secret of another shape can present certificates too, such as under `tls.crt`. Each then counts as a secret named
 * `<name>#<field>`. A CA's certificate beside a leaf, or without a key, is only trusted there, and is left out.
 */
export function embeddedCertificates(version: SecretVersion): SecretVersion[] {
  if (version.type === "certificate") return [];
  const texts = textsIn(documentOf(version), []);
  const found = texts.flatMap(({ field, text }) =>
    parseCertificates(text).map((certificate) => ({ field, certificate })),
  );
  const leaves = found.filter(({ certificate }) => !certificate.ca);
  const hasKey = texts.some(({ text }) => text.includes("PRIVATE KEY-----"));
  const intermediates = found.filter(({ certificate }) => hasKey && !certificate.verify(certificate.publicKey));
  return (leaves.length > 0 ? leaves : intermediates)
    .filter(({ certificate }) => certificate.fingerprint256 !== certificateOf(version)?.fingerprint256)
    .map(({ field, certificate }) => ({
      id: version.id,
      name: `${version.name}#${field}`,
      createdAt: version.createdAt,
      type: "certificate",
      value: new Plaintext({ certificate: certificate.toString() }),
      metadata: null,
    }));
}
