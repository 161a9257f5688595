import { X509Certificate } from "node:crypto";
import { textMember } from "../../secrets/credential.js";
import { isAuthority, parseFields } from "../../secrets/x509.js";
import { type Call, may } from "../call.js";
import { errors } from "../errors.js";
import { nameKey } from "../names.js";
import type { Content, CredentialTable, StoredCredential, Version } from "./table.js";

export function certificateOf(content: Content): string {
  return textMember(content.value, "certificate") ?? "";
}

/** A stored CA signs with its active version. With `allowTransitional`, a newer transitional version signs instead. */
export function signingVersion(call: Call, caName: string, { allowTransitional = false } = {}): Version {
  const ca = call.credentials.named(caName);
  const version = allowTransitional ? ca?.newest : ca?.active;
  if (!version?.certificate || !may(call, "read", caName)) throw errors.caNotFound();
  // CredHub goes by the certificate itself, and not by the flag that it stored.
  if (!isAuthority(parseFields(new X509Certificate(certificateOf(version))))) throw errors.notACa();
  return version;
}

/** A CA has two current versions only while it is being rotated. The other one is whichever is not `signerPem`. */
export function otherCertificate(ca: StoredCredential, signerPem: string | null): string | undefined {
  return ca.transitional && ca.current.map(certificateOf).find((pem) => pem !== signerPem);
}

/**
 * A certificate is a CA's child if any of its versions names that CA. The table is read once, however many CAs are
 * asked for. CredHub compares the names with SQL's LIKE, so `_` in the CA's name stands for any character.
 */
export function childFinder(credentials: CredentialTable): (caName: string) => StoredCredential[] {
  const children = new Map<string, Set<StoredCredential>>();
  for (const credential of credentials.all().filter(({ type }) => type === "certificate")) {
    for (const { certificate } of credential.versions) {
      const caKey = certificate?.caName && nameKey(certificate.caName);
      if (caKey) children.set(caKey, (children.get(caKey) ?? new Set<StoredCredential>()).add(credential));
    }
  }
  return (caName) => {
    const pattern = nameKey(caName);
    const isLike = (key: string) =>
      key.length === pattern.length && [...pattern].every((letter, index) => letter === "_" || letter === key[index]);
    const keys = pattern.includes("_") ? [...children.keys()].filter(isLike) : [pattern];
    const found = new Set(keys.flatMap((key) => [...(children.get(key) ?? [])]));
    return [...found].filter(({ name }) => nameKey(name) !== pattern);
  };
}

/**
 * With concatenation, a change to a CA's transitional version gives each child, present or former, a version that
 * trusts the new set. That is a copy of the child's newest version, even a transitional one, without its metadata.
 */
export function refreshChildren({ credentials, concatenateCas }: Call, ca: StoredCredential): void {
  if (!concatenateCas) return;
  for (const { name, newest } of childFinder(credentials)(ca.name)) {
    if (!newest?.certificate) continue;
    const otherCa = otherCertificate(ca, textMember(newest.value, "ca"));
    credentials.write(name, {
      type: "certificate",
      value: newest.value,
      certificate: { ...newest.certificate, otherCa },
    });
  }
}
