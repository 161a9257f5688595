import { textMember } from "../../secrets/credential.js";
import { type Call, may } from "../call.js";
import { errors } from "../errors.js";
import { nameKey } from "../names.js";
import type { Content, CredentialTable, StoredCredential, Version } from "./table.js";

export function certificateOf(content: Content): string {
  return textMember(content.value, "certificate") ?? "";
}

/** The version of a stored CA that signs: the active one, or on request a transitional one that is newer. */
export function signingVersion(call: Call, caName: string, { allowTransitional = false } = {}): Version {
  const ca = call.credentials.named(caName);
  const version = allowTransitional ? ca?.newest : ca?.active;
  if (!version?.certificate || !may(call, "read", version.credential.name)) throw errors.caNotFound();
  if (!version.certificate.isCa) throw errors.notACa();
  return version;
}

/** While `ca` is being rotated, the certificate of whichever current version is not `signerPem`. */
export function otherCertificate(ca: StoredCredential, signerPem: string | null): string | undefined {
  return ca.transitional && ca.current.map(certificateOf).find((pem) => pem !== signerPem);
}

/** Gives the certificates of which any version names a CA, in one pass over the table however many CAs are asked for. */
export function childFinder(credentials: CredentialTable): (caName: string) => StoredCredential[] {
  const children = new Map<string, Set<StoredCredential>>();
  for (const credential of credentials.all().filter(({ type }) => type === "certificate")) {
    for (const { certificate } of credential.versions) {
      const caKey = certificate?.caName && nameKey(certificate.caName);
      if (!caKey || caKey === nameKey(credential.name)) continue;
      children.set(caKey, (children.get(caKey) ?? new Set<StoredCredential>()).add(credential));
    }
  }
  return (caName) => [...(children.get(nameKey(caName)) ?? [])];
}

/** With concatenation, a change to a CA's transitional version gives each child a version that trusts the new set. */
export function refreshChildren({ credentials, concatenateCas }: Call, ca: StoredCredential): void {
  if (!concatenateCas) return;
  for (const { name, active } of childFinder(credentials)(ca.name)) {
    if (!active?.certificate?.caName || nameKey(active.certificate.caName) !== nameKey(ca.name)) continue;
    const otherCa = otherCertificate(ca, textMember(active.value, "ca"));
    credentials.write(name, {
      type: "certificate",
      value: active.value,
      certificate: { ...active.certificate, otherCa },
    });
  }
}
