import {
  createHash,
  type KeyObject,
  type KeyPairKeyObjectResult,
  randomBytes,
  sign,
  X509Certificate,
} from "node:crypto";
import { AsnConvert, OctetString } from "@peculiar/asn1-schema";
import * as asn1 from "@peculiar/asn1-x509";
import { dayMilliseconds } from "../duration.js";
import { type CertificateParameters, certificateDays, keyUsages } from "../recipe.js";
import { hasSubject, needsSubject } from "../subject-text.js";
import { extendedKeyUsageIds, findExtension, isAuthority, parseFields, subjectFields } from "../x509.js";
import { parseAlternativeName } from "./alternative-name.js";
import { GenerationError } from "./error.js";

export interface Issuer {
  readonly certificate: X509Certificate;
  readonly privateKey: KeyObject;
}

/** A certificate starts this long before it is issued, so that a client whose clock is slow accepts it at once. */
const clockSkewMilliseconds = 5 * 60_000;

/** Returns the certificate as PEM. Without an issuer, `keys` sign their own certificate. */
export function issueCertificate(
  parameters: CertificateParameters,
  keys: KeyPairKeyObjectResult,
  issuer?: Issuer,
  notBefore = new Date(Date.now() - clockSkewMilliseconds),
): string {
  const issuerFields = issuer && parseFields(issuer.certificate);
  if (issuerFields && !isAuthority(issuerFields)) {
    throw new GenerationError("The signing certificate is not a CA. Generate it with is_ca = true.");
  }
  const signingKey = issuer?.privateKey ?? keys.privateKey;
  const { digest, ...identifier } = signatureSchemeFor(signingKey);
  const signatureAlgorithm = new asn1.AlgorithmIdentifier(identifier);
  const subject = subjectName(parameters);
  if (subject.length === 0 && (!issuer || needsSubject(parameters)))
    throw new GenerationError("This certificate needs a subject. Set common_name, for example.");
  const publicKey = AsnConvert.parse(keys.publicKey.export({ type: "spki", format: "der" }), asn1.SubjectPublicKeyInfo);
  const keyId = new asn1.SubjectKeyIdentifier(
    createHash("sha1").update(Buffer.from(publicKey.subjectPublicKey)).digest(),
  );
  const issuerKeyId = issuerFields
    ? findExtension(issuerFields, asn1.id_ce_subjectKeyIdentifier, asn1.SubjectKeyIdentifier)
    : keyId;
  const notAfter = new Date(notBefore.getTime() + (parameters.duration ?? certificateDays.default) * dayMilliseconds);

  const tbsCertificate = new asn1.TBSCertificate({
    version: asn1.Version.v3,
    serialNumber: randomSerialNumber(),
    signature: signatureAlgorithm,
    issuer: issuerFields?.subject ?? subject,
    validity: new asn1.Validity({ notBefore, notAfter }),
    subject,
    subjectPublicKeyInfo: publicKey,
    extensions: new asn1.Extensions(extensions(parameters, keyId, issuerKeyId)),
  });
  const signature = sign(digest, Buffer.from(AsnConvert.serialize(tbsCertificate)), signingKey);
  const signed = new asn1.Certificate({
    tbsCertificate,
    signatureAlgorithm,
    signatureValue: new Uint8Array(signature).buffer,
  });
  return new X509Certificate(Buffer.from(AsnConvert.serialize(signed))).toString();
}

interface SignatureScheme {
  /** The digest is null where the algorithm does its own hashing. */
  digest: string | null;
  algorithm: string;
  parameters?: null;
}

// Each curve signs with the digest of its own strength, as RFC 5480 recommends and browsers' root programs demand.
const signatureSchemes: Record<string, SignatureScheme> = {
  rsa: { digest: "sha256", algorithm: "1.2.840.113549.1.1.11", parameters: null },
  ec: { digest: "sha256", algorithm: "1.2.840.10045.4.3.2" },
  secp384r1: { digest: "sha384", algorithm: "1.2.840.10045.4.3.3" },
  secp521r1: { digest: "sha512", algorithm: "1.2.840.10045.4.3.4" },
  ed25519: { digest: null, algorithm: "1.3.101.112" },
};

function signatureSchemeFor({ asymmetricKeyType, asymmetricKeyDetails }: KeyObject): SignatureScheme {
  const scheme = signatureSchemes[asymmetricKeyDetails?.namedCurve ?? ""] ?? signatureSchemes[asymmetricKeyType ?? ""];
  if (!scheme) throw new GenerationError("The signing CA's key must be an RSA, ECDSA or Ed25519 key.");
  return scheme;
}

// The top bits are 01, which keeps the integer positive and its 20-byte encoding minimal.
function randomSerialNumber(): ArrayBuffer {
  const bytes = randomBytes(20);
  bytes.writeUInt8((bytes.readUInt8(0) & 0x3f) | 0x40);
  return new Uint8Array(bytes).buffer;
}

// The name is built field by field and never parsed from a string, so no character in a value has a special meaning.
function subjectName(parameters: CertificateParameters): asn1.Name {
  const parts = subjectFields.flatMap(({ parameter, id }) => {
    const text = parameters[parameter];
    if (!text) return [];
    const printable = parameter === "country" && /^[A-Za-z]+$/.test(text);
    const value = new asn1.AttributeValue(printable ? { printableString: text } : { utf8String: text });
    return [new asn1.RelativeDistinguishedName([new asn1.AttributeTypeAndValue({ type: id, value })])];
  });
  return new asn1.Name(parts);
}

function extensions(
  parameters: CertificateParameters,
  keyId: asn1.KeyIdentifier,
  issuerKeyId?: asn1.KeyIdentifier,
): asn1.Extension[] {
  const { alternative_names = [], key_usage = [], extended_key_usage = [], is_ca = false } = parameters;
  const list: asn1.Extension[] = [];
  const add = (extnID: string, value: object, { critical = false } = {}) =>
    list.push(new asn1.Extension({ extnID, critical, extnValue: new OctetString(AsnConvert.serialize(value)) }));

  add(asn1.id_ce_subjectKeyIdentifier, keyId);
  if (alternative_names.length > 0) {
    add(asn1.id_ce_subjectAltName, new asn1.SubjectAlternativeName(alternative_names.map(generalName)), {
      // RFC 5280 demands this where the names are all that identifies the holder.
      critical: !hasSubject(parameters),
    });
  }
  if (key_usage.length > 0) {
    const bits = key_usage.reduce((all, usage) => all | (1 << keyUsages.indexOf(usage)), 0);
    add(asn1.id_ce_keyUsage, new asn1.KeyUsage(bits), { critical: true });
  }
  if (extended_key_usage.length > 0) {
    add(
      asn1.id_ce_extKeyUsage,
      new asn1.ExtendedKeyUsage(extended_key_usage.map((usage) => extendedKeyUsageIds[usage])),
    );
  }
  if (issuerKeyId)
    add(asn1.id_ce_authorityKeyIdentifier, new asn1.AuthorityKeyIdentifier({ keyIdentifier: issuerKeyId }));
  add(asn1.id_ce_basicConstraints, new asn1.BasicConstraints({ cA: is_ca }), { critical: true });
  return list;
}

const generalNameMembers = {
  address: "iPAddress",
  hostname: "dNSName",
  uri: "uniformResourceIdentifier",
  email: "rfc822Name",
} as const;

function generalName(text: string): asn1.GeneralName {
  const name = parseAlternativeName(text);
  if (name) return new asn1.GeneralName({ [generalNameMembers[name.kind]]: name.text });
  throw new GenerationError(
    `The alternative name ${JSON.stringify(text)} is not a hostname or an IP address, nor a URI or an e-mail address.`,
  );
}
