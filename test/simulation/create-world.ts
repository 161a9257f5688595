import { provider } from "../../src/provider/provider.js";
import { openStore } from "../../src/stores/factory.js";
import { Environment } from "../../src/stores/setting-sources.js";
import { Clock } from "./clock.js";
import { Host } from "./host/host.js";
import { MemoryServer } from "./stores/server.js";

/**
 * A world is a server in memory, a clock, and a host that runs the real provider and store code on that server.
 * `newHost` gives a second state. The options are the host's `seed` and `parallelism`, Vault's `maxVersions`, CredHub's
 * `grants` and `concatenateCas`, and another `provider`.
 */
export function createWorld(flavour, { provider: tested = provider, ...options } = {}) {
  const clock = new Clock();
  const server = new MemoryServer(flavour, clock, options);
  const opened = [];
  const startProvider = (interrupt) => ({
    ...tested,
    configure: (config, call) =>
      tested.configure(config, call, async (_settings, lifetime) => {
        const { variables, release } = server.admit({ signal: lifetime.signal, interrupt });
        const store = await openStore({}, lifetime, new Environment(variables));
        opened.push({ store, release });
        return store;
      }),
  });
  function onExit() {
    for (const { store, release } of opened.splice(0)) {
      store.server.close();
      release();
    }
  }
  const newHost = () => new Host({ provider: tested, startProvider, onExit, clock, ...options });
  return { flavour, clock, server, host: newHost(), newHost, ...server.access() };
}
