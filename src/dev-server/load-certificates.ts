import { textMember, withLeadingSlash } from "../secrets/credential.js";
import { isJsonObject, type Json } from "../secrets/json.js";
import { parseCertificates } from "../secrets/public-parts.js";
import { quoted } from "../secrets/text.js";
import { type CertificateContent, validCertificate } from "./credentials/certificate-value.js";
import { knownType } from "./credentials/values.js";
import { nameKey } from "./names.js";

export type CertificateReader = (name: string, value: Json | undefined) => CertificateContent;

/** The reader checks a loaded certificate and links it to its CA, which may be anywhere among `entries`. */
export function certificateReader(entries: Json[], warn: (message: string) => void): CertificateReader {
  const listed = entries.filter(isJsonObject).flatMap((entry) => {
    const [name, certificate] = [textMember(entry, "name"), textMember(entry.value ?? null, "certificate")];
    return name && certificate && knownType(entry.type) === "certificate"
      ? [{ name: withLeadingSlash(name), certificate }]
      : [];
  });
  // The API's replies never name a certificate's signer, so it is recognised by its PEM.
  const namesByPem = new Map(listed.map(({ name, certificate }) => [firstPemBlock(certificate), name]));

  return (name, value = null) => {
    const givenCaName = textMember(value, "ca_name");
    const caVersions = givenCaName ? listed.filter((ca) => nameKey(ca.name) === nameKey(givenCaName)) : [];
    const signer = caVersions.find((ca) => hasSigned(ca.certificate, textMember(value, "certificate") ?? ""));
    const content = validCertificate(name, value ?? undefined, signer && (() => signer));
    // An export holds one path, and only current versions, so the version that signed may well be missing.
    if (givenCaName && !signer)
      warn(`${quoted(name)} is loaded without a ca: the file has no version of ${quoted(givenCaName)} that signed it.`);
    const caName =
      content.certificate.caName ??
      caVersions[0]?.name ??
      namesByPem.get(firstPemBlock(textMember(content.value, "ca")));
    return { ...content, certificate: { ...content.certificate, caName } };
  };
}

function hasSigned(caPem: string, pem: string): boolean {
  const [ca] = parseCertificates(caPem);
  return ca !== undefined && parseCertificates(pem)[0]?.verify(ca.publicKey) === true;
}

function firstPemBlock(pem: string | null): string {
  return pem?.split("-----END")[0]?.trim() ?? "";
}
