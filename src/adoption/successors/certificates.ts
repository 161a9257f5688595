import { createPrivateKey, type X509Certificate } from "node:crypto";
import { memberOf } from "../../managed/keys/projection.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import { parseCertificates } from "../../secrets/public-parts.js";
import { roleOf } from "../old-blocks.js";
import { type Instance, textIn } from "../state.js";
import { certificateArguments } from "./certificate-arguments.js";
import { type Home, memberHolding, takeKeys, textOf } from "./home.js";
import type { Matching, Successor } from "./successor.js";

function isKeyOf(certificate: X509Certificate, text: unknown): boolean {
  if (typeof text !== "string" || !text.includes("PRIVATE KEY-----") || text.includes("CERTIFICATE-----")) return false;
  try {
    return certificate.checkPrivateKey(createPrivateKey(text));
  } catch {
    return false;
  }
}

/** A PEM text is known by the base64 of its first certificate, so that its layout makes no difference. */
const firstBody = (pem: unknown) => /-----BEGIN CERTIFICATE-----([^-]+)/.exec(String(pem))?.[1]?.replace(/\s/g, "");

/**
 * The map leads from a CA's certificate body to the name that a resource can give in `ca`. If several secrets hold the
 * same CA with its key, the first one counts.
 */
function signersAmong(versions: SecretVersion[]): Map<string | undefined, string> {
  const signers = versions.toReversed().flatMap((version) => {
    const certificate = certificateOf(version);
    const canSign = certificate?.ca && isKeyOf(certificate, memberOf(version, "private_key"));
    return canSign ? [[firstBody(certificate), version.name] as const] : [];
  });
  return new Map(signers);
}

const noSigner =
  "Its CA is in no secret that can sign. " +
  'Store the CA under the keys "certificate" and "private_key", or give its folder with --path.';

const newAuthorityKey =
  "The tls provider renews a CA with the same key. " +
  "Its next version will have a new one, which its clients must trust first.";

/** A claim gives a certificate and its private key to a `credhub_certificate`, if the home holds both. */
export function certificateClaims(old: Instance[], versions: SecretVersion[], matching: Matching) {
  const signers = signersAmong(versions);
  const requests = new Map(
    old.filter((each) => roleOf(each) === "request").map((each) => [textIn(each, "cert_request_pem").trim(), each]),
  );

  return (home: Home, generator: Instance): Successor | undefined => {
    const stored = memberHolding(home, generator, /^cert_pem$/);
    const [certificate] = parseCertificates(textOf(stored));
    const privateKey = certificate && [...home.free].find(({ value }) => isKeyOf(certificate, value));
    if (!certificate || !privateKey) return undefined;

    const translation = certificateArguments(generator, certificate, textOf(privateKey));
    if (certificate.ca) translation.notes.push(newAuthorityKey);
    const signerPem = (textIn(generator, "ca_cert_pem") || textOf(stored)).trim();
    if (generator.type === "tls_locally_signed_cert") {
      translation.arguments.ca = signers.get(firstBody(signerPem));
      if (!translation.arguments.ca) translation.faults.push(noSigner);
    } else if (!translation.arguments.is_ca) translation.arguments.self_sign = true;

    // A renewal writes only the signer's own certificate as `ca`, so a member that holds a whole chain is not taken.
    const isSigner = (text: string) => text.trim() === signerPem && text.split("-----BEGIN").length === 2;
    const ca = [...home.free].find((member) => member !== stored && isSigner(textOf(member)));
    const absorbs = [privateKey.product?.generator, requests.get(textIn(generator, "cert_request_pem").trim())];
    const members = { certificate: stored, private_key: privateKey, ca };
    return takeKeys(
      home,
      { type: "certificate", generator, absorbs: absorbs.flatMap((each) => each ?? []), members, translation },
      matching,
    );
  };
}
