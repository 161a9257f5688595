import { onEachStore } from "../support/matrix.js";
import { connect } from "../support/stores.js";
import { onEachFlavour } from "./world.js";

/** The test runs on the real stores and on those in memory. `reopen` gives a store that has read nothing yet. */
export function onAnyStore(title, body) {
  onEachStore(title, (t, backend) => body(t, { ...backend, reopen: () => connect(t, backend.environment) }));
  onEachFlavour(title, (t, world) => {
    const reopen = () => world.server.open();
    return body(t, { ...world, store: reopen(), reopen });
  });
}
