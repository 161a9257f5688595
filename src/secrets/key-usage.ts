import type { CertificateParameters } from "./recipe.js";

type KeyUsages = NonNullable<CertificateParameters["key_usage"]>;

/**
 * Gives the key usages of a certificate whose arguments name none. Strict clients refuse a CA without them. A CA that
 * has names or purposes of its own is also used as a server or a client, and so needs a leaf's usages too.
 */
export function defaultKeyUsage(parameters: CertificateParameters): KeyUsages {
  const { is_ca, ca, key_algorithm = "rsa", alternative_names = [], extended_key_usage = [] } = parameters;
  const ofLeaf: KeyUsages = key_algorithm === "rsa" ? ["digital_signature", "key_encipherment"] : ["digital_signature"];
  // Older OpenSSL takes a certificate for self-signed only if its usages, where it has any, allow signing certificates.
  if (!is_ca) return ca ? ofLeaf : [];
  const isEndpoint = alternative_names.length > 0 || extended_key_usage.length > 0;
  return [...(isEndpoint ? ofLeaf : []), "key_cert_sign", "crl_sign"];
}
