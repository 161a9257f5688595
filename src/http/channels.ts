import type { Duplex } from "node:stream";
import type { ConnectionOptions } from "node:tls";
import { fromSystemError } from "./errors.js";
import type { Channel } from "./exchange.js";
import { http1Channel, type Route } from "./http1.js";
import { negotiatingChannel } from "./negotiation.js";
import { endpointOf, type ProxyAddress } from "./proxy/address.js";
import { chooseProxy, type ProxyChoice } from "./proxy/choice.js";
import { connectTunnel } from "./proxy/connect.js";
import { type Tunnel, TunnelSocket } from "./proxy/tunnel.js";
import { type TlsSettings, tlsOptions } from "./tls.js";

export type Channels = (url: URL) => Channel;

interface ChannelSettings {
  tls: TlsSettings;
  proxy?: ProxyChoice | undefined;
  offersHttp2?: boolean;
}

/** Each origin gets one channel, which is made on first use. All their connections close when `lifetime` ends. */
export function createChannels({ tls, proxy, offersHttp2 }: ChannelSettings, lifetime: AbortSignal): Channels {
  const channels = new Map<string, Channel>();
  const tunnels = proxy && createRoutes(proxy, tls.authorities, lifetime);
  let options: ConnectionOptions | undefined;

  function create(url: URL): Channel {
    const route: Route = { url, tunnel: tunnels?.(url), tls: () => (options ??= tlsOptions(tls)), lifetime };
    return offersHttp2 && url.protocol === "https:" ? negotiatingChannel(route) : http1Channel(route);
  }

  return (url) => {
    try {
      const channel = channels.get(url.origin) ?? create(url);
      channels.set(url.origin, channel);
      return channel;
    } catch (error) {
      throw fromSystemError(error, url.origin);
    }
  };
}

/** A server that has a proxy gets a function that connects through it. Any other server gets undefined. */
type Routes = (url: URL) => (() => Duplex) | undefined;

function createRoutes(choice: ProxyChoice, authorities: string[] | undefined, lifetime: AbortSignal): Routes {
  // Tunnels are kept by setting and not by server, so that CredHub and UAA share one SSH connection.
  const tunnels = new Map<string, Promise<Tunnel>>();

  async function load(proxy: ProxyAddress): Promise<Tunnel> {
    if (proxy.kind === "ssh") return (await import("./proxy/ssh.js")).sshTunnel(proxy, lifetime);
    if (proxy.kind === "socks") return (await import("./proxy/socks.js")).socksTunnel(proxy);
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
