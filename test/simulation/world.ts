import test from "ava";
import { provider } from "../../src/provider/provider.js";
import { Clock } from "./clock.js";
import { Host } from "./host/host.js";
import { flavours, MemoryServer } from "./stores/server.js";

export { ref, unknownUntilApply } from "./host/configuration.js";

/**
 * A store in memory, with a clock and a host that runs the real provider on it. `newHost` gives a second state.
 * Options: the host's `seed` and `parallelism`, Vault's `maxVersions`, and another `provider`.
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

export function onEachFlavour(title, body) {
  for (const flavour of flavours) test(`simulated ${flavour}: ${title}`, (t) => body(t, createWorld(flavour)));
}

/** Resolves with a command's outcome, or rejects with its errors. */
export async function succeeds(running) {
  const outcome = await running;
  if (outcome.ok) return outcome;
  throw new Error(outcome.errors.map(({ address, summary, detail }) => `${address}: ${summary}: ${detail}`).join("\n"));
}

export const summaries = (diagnostics) => diagnostics.map(({ summary }) => summary);
