import test from "ava";
import "../../simulation/no-waiting.js";
import "../../support/shortcuts.js";
import { faults, scenes, sweepScene, wipes } from "../../simulation/estate/scenes.js";
import { flavours } from "../../simulation/stores/server.js";

for (const [title, steps] of Object.entries(scenes)) {
  for (const flavour of flavours) {
    test.serial(`${flavour}: ${title} breaks no invariant and can be finished, whichever request fails`, async (t) => {
      t.true((await sweepScene(flavour, steps, faults)) > 1);
    });
  }

  test.serial(`vault: ${title} breaks no invariant and can be finished, whenever metadata is wiped`, async (t) => {
    t.true((await sweepScene("vault", steps, wipes)) > 1);
  });
}
