import type { Server, Socket } from "node:net";
import { createServer } from "node:tls";
import { createPluginCertificate } from "./certificate.js";
import { log } from "./log.js";

/**
 * The server passes on a connection only if the peer holds exactly the host's certificate. Comparing bytes is stricter
 * than checking a chain, and spares Node from parsing its built-in roots.
 */
export function createPinnedServer(
  hostCertificatePem: string,
  accept: (socket: Socket) => void,
): { server: Server; certificate: Buffer } {
  const hostCertificate = Buffer.from(hostCertificatePem.replace(/-----[A-Z ]+-----/g, ""), "base64");
  const { der, cert, key } = createPluginCertificate();
  const server = createServer(
    { cert, key, ca: [], requestCert: true, rejectUnauthorized: false, ALPNProtocols: ["h2"], minVersion: "TLSv1.2" },
    (socket) => {
      if (socket.getPeerX509Certificate()?.raw.equals(hostCertificate)) return accept(socket);
      log("warn", "Refused a client that is not the host");
      socket.destroy();
    },
  );
  return { server, certificate: der };
}
