import type { Duplex } from "node:stream";
import type { ProxyAddress } from "./address.js";
import { chooseProxy, type ProxyChoice } from "./choice.js";
import { connectTunnel } from "./connect.js";
import { endpointOf } from "./endpoint.js";
import type { Tunnel } from "./tunnel.js";
import { TunnelSocket } from "./tunnel-socket.js";

/** A server that has a proxy gets a function that connects through it. Any other server gets undefined. */
export type Routes = (url: URL) => (() => Duplex) | undefined;

export function createRoutes(choice: ProxyChoice, authorities: string[] | undefined, lifetime: AbortSignal): Routes {
  // Tunnels are kept by setting and not by server, so that CredHub and UAA share one SSH connection.
  const tunnels = new Map<string, Promise<Tunnel>>();

  async function load(proxy: ProxyAddress): Promise<Tunnel> {
    if (proxy.kind === "ssh") return (await import("./ssh.js")).sshTunnel(proxy, lifetime);
    if (proxy.kind === "socks") return (await import("./socks.js")).socksTunnel(proxy);
    return connectTunnel(proxy, authorities);
  }

  return (url) => {
    const proxy = chooseProxy(choice, url);
    if (!proxy) return undefined;
    return () =>
      new TunnelSocket(async (signal) => {
        const tunnel = tunnels.get(proxy.source) ?? load(proxy);
        tunnels.set(proxy.source, tunnel);
        return (await tunnel)(endpointOf(url), signal);
      });
  };
}
