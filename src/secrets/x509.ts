// This file loads the ASN.1 library. Code on the plugin's start-up path must reach it by dynamic import().
import { X509Certificate } from "node:crypto";
import { AsnConvert } from "@peculiar/asn1-schema";
import * as asn1 from "@peculiar/asn1-x509";
import { dayMilliseconds } from "./duration.js";
import { comparableName } from "./generators/alternative-name.js";
import { shapeOfKey } from "./key-shape.js";
import { type CertificateParameters, extendedKeyUsages, keyUsages } from "./recipe.js";

/** The fields are in the order in which CredHub encodes them. */
export const subjectFields = [
  { parameter: "common_name", id: "2.5.4.3" },
  { parameter: "organization_unit", id: "2.5.4.11" },
  { parameter: "country", id: "2.5.4.6" },
  { parameter: "state", id: "2.5.4.8" },
  { parameter: "organization", id: "2.5.4.10" },
  { parameter: "locality", id: "2.5.4.7" },
] as const;

export const extendedKeyUsageIds: Record<(typeof extendedKeyUsages)[number], string> = {
  server_auth: asn1.id_kp_serverAuth,
  client_auth: asn1.id_kp_clientAuth,
  code_signing: asn1.id_kp_codeSigning,
  email_protection: asn1.id_kp_emailProtection,
  timestamping: asn1.id_kp_timeStamping,
};

export function parseFields(certificate: X509Certificate): asn1.TBSCertificate {
  return AsnConvert.parse(certificate.raw, asn1.Certificate).tbsCertificate;
}

export function findExtension<T>(fields: asn1.TBSCertificate, id: string, type: new () => T): T | undefined {
  const extension = fields.extensions?.find(({ extnID }) => extnID === id);
  return extension && AsnConvert.parse(extension.extnValue, type);
}

/** Only the basic constraints decide, as in CredHub. Node's `ca` also asks for a key usage that signs certificates. */
export function isAuthority(fields: asn1.TBSCertificate): boolean {
  return findExtension(fields, asn1.id_ce_basicConstraints, asn1.BasicConstraints)?.cA ?? false;
}

/**
 * The parameters would generate a certificate like the first one in `pem`, apart from who signs it. Whatever is absent,
 * or no parameter can express, is left out. The call throws if `pem` holds no certificate.
 */
export function certificateParameters(pem: string): CertificateParameters {
  const certificate = new X509Certificate(pem);
  const fields = parseFields(certificate);
  const { notBefore, notAfter } = fields.validity;
  const parameters: CertificateParameters = {
    duration: Math.round((notAfter.getTime().getTime() - notBefore.getTime().getTime()) / dayMilliseconds),
    is_ca: isAuthority(fields),
  };

  const { algorithm, bits } = shapeOfKey(certificate.publicKey);
  if (bits) parameters.key_length = bits;
  if (algorithm && algorithm !== "rsa") parameters.key_algorithm = algorithm;

  const attributes = [...fields.subject].flatMap((part) => [...part]);
  for (const { parameter, id } of subjectFields) {
    const attribute = attributes.find(({ type }) => type === id);
    if (attribute) parameters[parameter] = attribute.value.toString();
  }

  const generalNames = findExtension(fields, asn1.id_ce_subjectAltName, asn1.SubjectAlternativeName) ?? [];
  const names = [...generalNames].flatMap(
    (name) => name.dNSName ?? name.iPAddress ?? name.uniformResourceIdentifier ?? name.rfc822Name ?? [],
  );
  if (names.length > 0) parameters.alternative_names = names;

  // keyUsages lists the usages in the order of their bits.
  const usageBits = findExtension(fields, asn1.id_ce_keyUsage, asn1.KeyUsage)?.toNumber() ?? 0;
  const usages = keyUsages.filter((_, bit) => usageBits & (1 << bit));
  if (usages.length > 0) parameters.key_usage = usages;

  const purposeIds = findExtension(fields, asn1.id_ce_extKeyUsage, asn1.ExtendedKeyUsage) ?? [];
  const purposes = [...purposeIds].flatMap((id) =>
    extendedKeyUsages.filter((usage) => extendedKeyUsageIds[usage] === id),
  );
  if (purposes.length > 0) parameters.extended_key_usage = purposes;

  return parameters;
}

/**
 * Fits the parameters to the certificate that they replace, in the ways that arguments cannot express and CredHub's
 * converge compares. Names and purposes keep their order, and a CA without key usages gets an empty `key_usage`.
 */
export function likePredecessor(parameters: CertificateParameters, pem: string): CertificateParameters {
  const previous = certificateParameters(pem);
  const { alternative_names: names, extended_key_usage: purposes } = parameters;
  return {
    ...parameters,
    ...(names && { alternative_names: inOrderOf(previous.alternative_names, names, comparableName) }),
    ...(purposes && { extended_key_usage: inOrderOf(previous.extended_key_usage, purposes, String) }),
    ...(!parameters.key_usage && previous.is_ca && !previous.key_usage && { key_usage: [] }),
  };
}

/** Items that the model lacks come last. */
function inOrderOf<Item>(model: Item[] = [], items: Item[], keyOf: (item: Item) => string): Item[] {
  const places = new Map(model.map((item, place) => [keyOf(item), place]));
  const placeOf = (item: Item) => places.get(keyOf(item)) ?? model.length;
  return items.toSorted((one, other) => placeOf(one) - placeOf(other));
}
