import { provider } from "../../src/provider/provider.js";
import { Clock } from "./clock.js";
import { Host } from "./host/host.js";
import { MemoryServer } from "./stores/server.js";

/**
 * A world is a store in memory, a clock, and a host that runs the real provider on that store. `newHost` gives a
 * second state. The options are the host's `seed` and `parallelism`, Vault's `maxVersions`, and another `provider`.
 */
export function createWorld(flavour, { provider: tested = provider, ...options } = {}) {
  const clock = new Clock();
  const server = new MemoryServer(flavour, clock, options);
  const startProvider = (interrupt) => ({
    ...tested,
    configure: (config, call) =>
      tested.configure(config, call, async (_settings, { signal }) => server.open({ signal, interrupt })),
  });
  const newHost = () => new Host({ provider: tested, startProvider, clock, ...options });
  return { flavour, clock, server, host: newHost(), newHost, ...server.access() };
}
