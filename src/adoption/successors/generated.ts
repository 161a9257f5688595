import { createHash, createPrivateKey, type X509Certificate } from "node:crypto";
import { memberOf } from "../../managed/keys/projection.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { certificateOf } from "../../secrets/inspection.js";
import { shapeOfKeyText } from "../../secrets/key-shape.js";
import { parseCertificates } from "../../secrets/public-parts.js";
import type { CertificateParameters } from "../../secrets/recipe.js";
import { isAuthority, parseFields } from "../../secrets/x509.js";
import { StoreError } from "../../stores/errors.js";
import { roleOf } from "../old-blocks.js";
import { type Instance, textIn } from "../state.js";
import { certificateArguments, keyArguments, passwordArguments } from "./arguments.js";
import { isWhole, memberHolding, type StoredMap, takeKeys, textOf } from "./stored-map.js";
import type { MatchContext, Successor } from "./successor.js";

/**
 * A password goes to a `credhub_user` if its secret is just a user's name and that password, and otherwise to a
 * `credhub_password`.
 */
export function claimPassword(map: StoredMap, generator: Instance, context: MatchContext): Successor | undefined {
  const password = memberHolding(map, generator, /^result$/);
  if (!password) return undefined;
  const translation = passwordArguments(generator);
  const user = [...map.free].find(({ key }) => key === "username");
  const username = textOf(user);
  const asUser = { type: "user", members: { username: user, password } } as const;
  // A `credhub_user` has the user's name as a printed argument, so it is not used if that name is itself a secret.
  if (username && isWhole(map, asUser, context) && !context.redactor.whyUnprintable([username])) {
    const withName = { ...translation, arguments: { username, ...translation.arguments } };
    return takeKeys(map, { ...asUser, generator, translation: withName }, context);
  }
  return takeKeys(map, { type: "password", generator, members: { password }, translation }, context);
}

/**
 * A key pair goes to a `credhub_ssh` or a `credhub_rsa`. A private key without its public key is claimed only if it
 * makes up a whole secret of that type.
 */
export function claimKeyPair(map: StoredMap, generator: Instance, context: MatchContext): Successor | undefined {
  const private_key = memberHolding(map, generator, /^private_key/);
  if (!private_key) return undefined;
  const sshKey = memberHolding(map, generator, /^public_key_openssh$/);
  const members = { private_key, public_key: sshKey ?? memberHolding(map, generator, /^public_key_pem$/) };
  // The form of the public key tells the type. Without a public key, the type of the stored secret does.
  const isSsh = members.public_key ? sshKey !== undefined : map.version.type === "ssh";
  const type = isSsh ? "ssh" : "rsa";
  if (!members.public_key && !isWhole(map, { type, members }, context)) return undefined;
  const translation = keyArguments(type, shapeOfKeyText(textOf(private_key)), textOf(private_key));
  return takeKeys(map, { type, generator, members, translation }, context);
}

function isKeyOf(certificate: X509Certificate, text: unknown): boolean {
  if (typeof text !== "string" || !text.includes("PRIVATE KEY-----") || text.includes("CERTIFICATE-----")) return false;
  try {
    return certificate.checkPrivateKey(createPrivateKey(text));
  } catch {
    return false;
  }
}

const hasSigned = (signer: X509Certificate, signed: X509Certificate) =>
  signer.subject === signed.issuer && signed.verify(signer.publicKey);

/** Lists the secrets that a resource can name in `ca`: whole ones that hold a CA together with its key. */
function signersAmong(versions: SecretVersion[]): { name: string; certificate: X509Certificate }[] {
  return versions.flatMap((version) => {
    const certificate = certificateOf(version);
    const canSign =
      certificate && isAuthority(parseFields(certificate)) && isKeyOf(certificate, memberOf(version, "private_key"));
    return canSign ? [{ name: version.name, certificate }] : [];
  });
}

function whyNoSigner(certificate: X509Certificate, old: Instance[]): string {
  const signers = old.flatMap((each) => parseCertificates(textIn(each, "cert_pem")));
  const signer = signers.find((each) => hasSigned(each, certificate));
  if (signer && !isAuthority(parseFields(signer)))
    return "Its signer is not a CA, and so could not sign a renewal. Set is_ca_certificate on the signer, and apply.";
  return (
    "Its CA is in no secret that can sign. " +
    'Store the CA under the keys "certificate" and "private_key", or give its folder with --path.'
  );
}

/** Version 3 of the tls provider saves only this digest of each PEM argument. */
const savedDigestOf = (pem: string) => createHash("sha1").update(pem).digest("hex");

/** A claim gives a certificate and its private key to a `credhub_certificate`, if the secret holds both. */
export function certificateClaims(old: Instance[], versions: SecretVersion[], context: MatchContext) {
  const signers = signersAmong(versions);
  const requests = new Map<string, Instance>();
  for (const request of old.filter((each) => roleOf(each) === "request")) {
    const pem = textIn(request, "cert_request_pem").trim();
    requests.set(pem, request).set(savedDigestOf(pem), request);
  }

  return (map: StoredMap, generator: Instance): Successor | undefined => {
    const stored = memberHolding(map, generator, /^cert_pem$/);
    const [certificate] = parseCertificates(textOf(stored));
    const privateKey = certificate && [...map.free].find(({ value }) => isKeyOf(certificate, value));
    if (!certificate || !privateKey) return undefined;

    const needsSigner = generator.type === "tls_locally_signed_cert";
    const signer = needsSigner ? signers.find((each) => hasSigned(each.certificate, certificate)) : undefined;
    const translation = certificateArguments(generator, certificate, textOf(privateKey), signer?.name);
    if (needsSigner && !signer) translation.faults.push(whyNoSigner(certificate, old));

    // A renewal writes only the signer's own certificate as `ca`, so a member that holds a whole chain is not taken.
    const isSigner = (text: string) =>
      text.split("-----BEGIN").length === 2 && parseCertificates(text).some((each) => hasSigned(each, certificate));
    const ca = [...map.free].find((member) => member !== stored && isSigner(textOf(member)));
    const absorbs = [privateKey.generated?.generator, requests.get(textIn(generator, "cert_request_pem").trim())];
    const members = { certificate: stored, private_key: privateKey, ca };
    const successor = takeKeys(
      map,
      { type: "certificate", generator, absorbs: absorbs.flatMap((each) => each ?? []), members, translation },
      context,
    );
    // The provider itself issues a certificate that is kept in keys, so only a whole one is bound by the store's rules.
    if (!successor.owned && translation.faults.length === 0)
      leaveUnlessRenewable(successor, translation.parameters, context);
    return successor;
  };
}

function leaveUnlessRenewable(
  { name, predecessor }: Successor,
  parameters: CertificateParameters,
  context: MatchContext,
) {
  try {
    context.rules.requireGeneratable?.(name, { type: "certificate", parameters });
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    context.findings.leave(predecessor, `It could not be renewed. ${context.redactor.redact(error.message)}`);
  }
}
