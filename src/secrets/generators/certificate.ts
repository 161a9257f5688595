import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import type { CertificateParameters } from "../recipe.js";
import { GenerationError } from "./error.js";
import type { Issuer } from "./issue.js";
import { generateKeys, privateKeyPem } from "./keys.js";

/** A signer is a CA's certificate and private key, both as PEM. */
export interface Signer {
  readonly certificate: string;
  readonly privateKey: string;
}

/** Issues just what the parameters say, with a new key. No key usage is added. */
export async function generateCertificate(
  parameters: CertificateParameters,
  signer?: Signer,
  notBefore?: Date,
): Promise<{ ca: string; certificate: string; private_key: string }> {
  if (parameters.ca && !signer) {
    throw new GenerationError(`The certificate and key of the CA ${parameters.ca} are needed to sign with it.`);
  }
  const issuer = signer && toIssuer(signer);
  // The module is imported here so that only a run that makes a certificate pays for the ASN.1 library.
  const [keys, { issueCertificate }] = await Promise.all([generateKeys(parameters), import("./issue.js")]);
  const certificate = issueCertificate(parameters, keys, issuer, notBefore);
  // The CA's certificate is written out afresh, because the signer's own text may be a PEM that also holds its key.
  return {
    ca: issuer?.certificate.toString() ?? certificate,
    certificate,
    private_key: privateKeyPem(keys.privateKey),
  };
}

function toIssuer(signer: Signer): Issuer {
  let certificate: X509Certificate;
  let privateKey: KeyObject;
  try {
    certificate = new X509Certificate(signer.certificate);
    privateKey = createPrivateKey(signer.privateKey);
  } catch {
    throw new GenerationError("The signing CA must hold a PEM certificate and an unencrypted PEM private key.");
  }
  if (!certificate.checkPrivateKey(privateKey)) {
    throw new GenerationError("The signing CA's private key does not belong to its certificate.");
  }
  return { certificate, privateKey };
}
