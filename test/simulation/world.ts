import test from "ava";
import "../support/shortcuts.js";
import { createWorld } from "./create-world.js";
import { flavours } from "./stores/server.js";

export { ref, unknownUntilApply } from "./host/configuration.js";
export { createWorld };

export function onEachFlavour(title, body) {
  for (const flavour of flavours) test(`simulated ${flavour}: ${title}`, (t) => body(t, createWorld(flavour)));
}

/** A simulated command resolves even if it fails, so this wrapper turns its errors into a rejection. */
export async function succeeds(running) {
  const outcome = await running;
  if (outcome.ok) return outcome;
  throw new Error(outcome.errors.map(({ address, summary, detail }) => `${address}: ${summary}: ${detail}`).join("\n"));
}

export const summaries = (diagnostics) => diagnostics.map(({ summary }) => summary);
