import { X509Certificate } from "node:crypto";

export const certificatesIn = (pem) =>
  (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).map(
    (one) => new X509Certificate(one),
  );

/** Says whether one of the bundle's certificates signed this one. */
export function verifies(pem, bundle) {
  const [certificate] = certificatesIn(pem);
  return certificatesIn(bundle).some((ca) => certificate.checkIssued(ca) && certificate.verify(ca.publicKey));
}

/** This is what a client of the CA is given to trust. It is empty if the CA cannot be read. */
export async function trustBundleOf(host, name) {
  return (await host.read("data.credhub_certificate.ca", { name })).attributes?.trust_bundle ?? "";
}
