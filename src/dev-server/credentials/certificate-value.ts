import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import type { Json } from "../../secrets/json.js";
import { isAuthority, parseFields } from "../../secrets/x509.js";
import { errors } from "../errors.js";
import { flag, readObject, text } from "../request.js";
import type { CertificateFacts, Content } from "./table.js";
import { secretPart } from "./values.js";

const maxCertificateBytes = 7000;

// CredHub's parser admits the three flags, and they have no effect.
const members = {
  ca: text,
  ca_name: text,
  certificate: text,
  private_key: text,
  transitional: flag,
  certificate_authority: flag,
  self_signed: flag,
};

export type CertificateContent = Content & { readonly certificate: CertificateFacts };

/** A lookup finds the CA that a `ca_name` names. If the caller gives no lookup, the name is accepted and ignored. */
type CaLookup = (name: string) => { name: string; certificate: string };

/** `name` is the name that the certificate is set under, which a self-signed CA records as its own signer. */
export function validCertificate(name: string, value: Json | undefined, findCa?: CaLookup): CertificateContent {
  if (value === undefined) throw errors.missingValue();
  const { ca, ca_name, certificate, private_key } = readObject(members, value);
  if (!certificate) throw errors.missingCertificate();
  if (ca && ca_name) throw errors.caAndCaName();
  if ([certificate, ca ?? ""].some((pem) => Buffer.byteLength(pem) > maxCertificateBytes))
    throw errors.certificateLength();

  const parsed = parseCertificate(certificate);
  if (!parsed) throw errors.invalidCertificate();
  if (private_key && !parsed.x509.checkPrivateKey(parseRsaKey(private_key))) throw errors.mismatchedKey();
  if (ca) {
    const signer = parseCertificate(ca);
    if (!signer || (!signer.isCa && ca !== certificate)) throw errors.invalidCa();
    if (!parsed.x509.verify(signer.x509.publicKey)) throw errors.notSignedBy("ca");
  }
  const storedCa = ca_name ? findCa?.(ca_name) : undefined;
  if (storedCa && !parsed.x509.verify(new X509Certificate(storedCa.certificate).publicKey))
    throw errors.notSignedBy("ca_name");

  const { isCa, expiresAt } = parsed;
  const selfSigned = isCa && !ca_name && isSelfSigned(certificate);
  return {
    type: "certificate",
    value: { ca: storedCa?.certificate ?? (ca || null), certificate, private_key: secretPart(private_key) },
    certificate: { expiresAt, isCa, selfSigned, generated: false, caName: selfSigned ? name : storedCa?.name },
  };
}

export function isSelfSigned(pem: string): boolean {
  const certificate = new X509Certificate(pem);
  return certificate.subject === certificate.issuer && certificate.verify(certificate.publicKey);
}

export function expiryOf(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}

function parseCertificate(pem: string) {
  try {
    const x509 = new X509Certificate(pem);
    return { x509, isCa: isAuthority(parseFields(x509)), expiresAt: expiryOf(x509) };
  } catch {
    return undefined;
  }
}

function parseRsaKey(pem: string): KeyObject {
  let key: KeyObject;
  try {
    key = createPrivateKey(pem);
  } catch {
    throw errors.malformedKey();
  }
  if (key.asymmetricKeyType !== "rsa") throw errors.malformedKey();
  return key;
}
