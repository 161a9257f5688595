import { createPrivateKey, type KeyObject, type X509Certificate } from "node:crypto";
import type { Credential } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { parseCertificates, publicParts } from "../../secrets/public-parts.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import type { Member } from "./hierarchy.js";

/** A successor is the next version of a CA, and was issued outside the store. */
export interface Successor {
  certificate: X509Certificate;
  /** The issuers are all the other certificates in the successor's file. */
  issuers: X509Certificate[];
  key: KeyObject;
}

interface PemFile {
  path: string;
  text: string;
}

export function parseSuccessor(certificateFile: PemFile, keyFile: PemFile): Successor {
  const key = parseKey(keyFile);
  const certificates = parseCertificates(certificateFile.text);
  const path = quoted(certificateFile.path);
  if (certificates.length === 0) throw new UserError(`${path} holds no certificate. Give the new CA's, as PEM.`);
  const certificate = certificates.find((candidate) => candidate.checkPrivateKey(key));
  if (!certificate)
    throw new UserError(
      `The key in ${quoted(keyFile.path)} belongs to no certificate in ${path}. Give a matching pair.`,
    );
  if (!certificate.ca)
    throw new UserError(`The certificate in ${path} may not sign others. Give one that was issued as a CA.`);
  if (Date.parse(certificate.validTo) <= Date.now())
    throw new UserError(`The certificate in ${path} has expired. Give the new CA's.`);
  return { certificate, issuers: certificates.filter((other) => other !== certificate), key };
}

function parseKey({ path, text }: PemFile): KeyObject {
  try {
    // The empty passphrase makes an encrypted key fail, where OpenSSL would otherwise prompt.
    return createPrivateKey({ key: text, passphrase: "" });
  } catch {
    throw new UserError(`${quoted(path)} holds no private key that can be read. Give it as PEM, with no passphrase.`);
  }
}

export const isSuccessor = (version: Credential | undefined, { certificate }: Successor) =>
  version !== undefined && certificateOf(version)?.raw.equals(certificate.raw) === true;

/** The stored value's issuer comes from the successor's file, or else is the one that the CA has now. */
export function credentialFor({ certificate, issuers, key }: Successor, { name, active, parent }: Member): Credential {
  const known = [
    certificate,
    ...issuers,
    ...parseCertificates(parent ? publicParts(parent.active).certificate : ""),
    ...parseCertificates(publicParts(active).ca),
  ];
  const issuer = known.find((candidate) => certificate.verify(candidate.publicKey));
  // CredHub fails to show a version without `ca` once it has copied it for a former signer.
  if (!issuer && parent) {
    throw new UserError(
      `The new certificate for ${quoted(name)} was not signed by ${quoted(parent.name)}. ` +
        "Append its issuer's certificate to the file.",
    );
  }
  const chain =
    issuer && issuers.includes(issuer) ? [issuer, ...issuers.filter((other) => other !== issuer)] : [issuer];
  return {
    type: "certificate",
    value: new Plaintext({
      ca: chain.join(""),
      certificate: certificate.toString(),
      private_key: key.export({ format: "pem", type: key.asymmetricKeyType === "rsa" ? "pkcs1" : "pkcs8" }).toString(),
    }),
  };
}
