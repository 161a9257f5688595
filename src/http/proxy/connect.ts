import { request } from "node:http";
import { isIP, type Socket } from "node:net";
import { connect as connectTls, createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import { fromSystemError, ProxyError } from "../errors.js";
import { describe, hostAndPort, type PasswordProxy } from "./address.js";
import { dial, forbidden, hungUp, refusedLogin, type Tunnel, targetUnreachable } from "./tunnel.js";

/** An https proxy is verified against Node's roots and `authorities`, and is shown no client certificate. */
export function connectTunnel(proxy: PasswordProxy, authorities: string[] | undefined): Tunnel {
  const ca = authorities && [...authorities, ...rootCertificates];
  const context =
    proxy.kind === "https"
      ? createSecureContext({ ca, allowPartialTrustChain: true, minVersion: "TLSv1.2" })
      : undefined;
  const basic = proxy.login && Buffer.from(`${proxy.login.user}:${proxy.login.password}`).toString("base64");
  const authorization = basic ? { "proxy-authorization": `Basic ${basic}` } : {};

  return async (target, signal) => {
    const plain = await dial(proxy, signal);
    const socket = context ? await secure(plain, proxy, context) : plain;
    const path = hostAndPort(target);
    const headers = { host: path, connection: "keep-alive", ...authorization };
    return new Promise((resolve, reject) => {
      request({ method: "CONNECT", path, headers, createConnection: () => socket })
        .on("connect", ({ statusCode = 0 }, _socket, head) => {
          if (statusCode < 200 || statusCode > 299) return reject(refusal(proxy, statusCode));
          socket.unshift(head);
          resolve(socket);
        })
        .on("error", () => reject(hungUp(proxy)))
        .end();
    });
  };
}

function secure(socket: Socket, proxy: PasswordProxy, secureContext: SecureContext): Promise<Socket> {
  const { host } = proxy;
  const options = { socket, host, servername: isIP(host) ? "" : host, secureContext, rejectUnauthorized: true };
  return new Promise((resolve, reject) => {
    const secured = connectTls(options, () => resolve(secured)).on("error", (error) => {
      const { fault, reason } = fromSystemError(error, host);
      const untrusted = `${describe(proxy)} has a TLS certificate that is not trusted (${reason}). Check its name, and add its CA to the store's CA certificates.`;
      reject(fault === "untrusted" ? new ProxyError(untrusted) : hungUp(proxy));
    });
  });
}

function refusal(proxy: PasswordProxy, status: number): ProxyError {
  if (status === 407 || status === 401) return refusedLogin(proxy);
  const mayPass = status >= 500 || status === 408 || status === 429;
  return (mayPass ? targetUnreachable : forbidden)(proxy, `HTTP ${status}`);
}
