import type { ConnectionOptions } from "node:tls";
import { fromSystemError } from "./errors.js";
import type { Channel } from "./exchange.js";
import { http1Channel, type Route } from "./http1.js";
import { negotiatingChannel } from "./negotiation.js";
import type { ProxyChoice } from "./proxy/choice.js";
import { createRoutes } from "./proxy/routes.js";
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
