import type { IncomingMessage } from "node:http";
import { TLSSocket } from "node:tls";
import { errors } from "../errors.js";
import type { Uaa } from "./uaa.js";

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
