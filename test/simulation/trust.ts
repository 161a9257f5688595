import { X509Certificate } from "node:crypto";

/** Parsing is slow, and the sequences meet the same certificates again and again. */
const parsed = new Map();

export const certificatesIn = (pem) =>
  (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).map((text) => {
    if (!parsed.has(text)) parsed.set(text, new X509Certificate(text));
    return parsed.get(text);
  });

/** Says whether one of the bundle's certificates signed this one. */
export function verifies(pem, bundle) {
  const [certificate] = certificatesIn(pem);
  return certificatesIn(bundle).some((ca) => certificate.checkIssued(ca) && certificate.verify(ca.publicKey));
}

/** This is what a client of the CA is given to trust. It is empty if the CA cannot be read. */
export async function trustBundleOf(host, name) {
  return (await host.read("data.credhub_certificate.ca", { name })).attributes?.trust_bundle ?? "";
}
