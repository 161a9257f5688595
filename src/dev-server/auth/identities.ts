import { createPrivateKey, generateKeyPair, X509Certificate } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { TLSSocket } from "node:tls";
import { promisify } from "node:util";
import { type Issuer, issueCertificate } from "../../secrets/generators/issue.js";
import type { CertificateParameters } from "../../secrets/recipe.js";
import { errors } from "../errors.js";
import type { Uaa } from "./uaa.js";

export interface TlsIdentity {
  readonly certificate: string;
  readonly privateKey: string;
}

/** One CA signs the server's own certificate and those of its clients. Its key never leaves memory. */
export interface Authority {
  readonly certificate: string;
  issueServer(): Promise<TlsIdentity>;
  issueClient(appId: string): Promise<TlsIdentity>;
}

export async function createAuthority(): Promise<Authority> {
  const root = await issue({ common_name: "credhub-tf dev server CA", is_ca: true, key_usage: ["key_cert_sign"] });
  const issuer = { certificate: new X509Certificate(root.certificate), privateKey: createPrivateKey(root.privateKey) };
  const leaf = (parameters: CertificateParameters) =>
    issue({ ...parameters, key_usage: ["digital_signature"] }, issuer);
  return {
    certificate: root.certificate,
    issueServer: () =>
      leaf({
        common_name: "localhost",
        alternative_names: ["127.0.0.1", "localhost"],
        extended_key_usage: ["server_auth"],
      }),
    issueClient: (appId) =>
      leaf({ common_name: appId, organization_unit: `app:${appId}`, extended_key_usage: ["client_auth"] }),
  };
}

// An elliptic-curve key takes a millisecond to make, where RSA would dominate start-up.
async function issue(parameters: CertificateParameters, issuer?: Issuer): Promise<TlsIdentity> {
  const keys = await promisify(generateKeyPair)("ec", { namedCurve: "P-256" });
  return {
    certificate: issueCertificate(parameters, keys, issuer),
    privateKey: keys.privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}

/** A bearer token decides who the actor is. The client certificate counts only if the request has no token. */
export function authenticate({ headers, socket }: IncomingMessage, uaa: Uaa): string {
  const token = /^bearer (.*)$/i.exec(headers.authorization ?? "")?.[1];
  if (token !== undefined) return uaa.actor(token);

  // Only this server's CA is trusted, and it gives every client a unit of the form app:<uuid>.
  const unit = socket instanceof TLSSocket && socket.authorized && socket.getPeerCertificate().subject?.OU;
  if (!unit) throw errors.anonymous();
  return `mtls-${unit}`;
}

/** A client certificate is optional, but one that is offered must be trusted. */
export function dropUntrustedClient(socket: TLSSocket): void {
  if (!socket.authorized && socket.getPeerCertificate().raw) socket.destroy();
}
