import { SocksClient } from "socks";
import type { ProxyError } from "../errors.js";
import type { PasswordProxy } from "./address.js";
import { dial, forbidden, hungUp, refusedLogin, type Tunnel, targetUnreachable } from "./tunnel.js";

/** The proxy resolves names under both socks5 and socks5h, because a private name often means nothing on our side. */
export function socksTunnel(proxy: PasswordProxy): Tunnel {
  const { host, port, login } = proxy;
  return async (destination, signal) => {
    const { socket } = await SocksClient.createConnection({
      command: "connect",
      proxy: { type: 5, host, port, userId: login?.user, password: login?.password },
      destination,
      existing_socket: await dial(proxy, signal),
    }).catch((error: unknown) => {
      throw refusal(proxy, error);
    });
    return socket;
  };
}

/** The library's errors have no codes, and carry its options, the password among them. */
function refusal(proxy: PasswordProxy, error: unknown): ProxyError {
  const message = error instanceof Error ? error.message : "";
  if (/authentication/i.test(message)) return refusedLogin(proxy);
  const reply = /rejected connection - (\w+)$/.exec(message)?.[1];
  if (!reply) return hungUp(proxy);
  return (/NotAllowed|NotSupported/.test(reply) ? forbidden : targetUnreachable)(proxy, reply);
}
