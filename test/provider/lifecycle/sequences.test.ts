import test from "ava";
import fc from "fast-check";
import "../../simulation/no-waiting.js";
import { brokenProviders } from "../../simulation/sequences/broken-providers.js";
import { checkFloors, defaultSeed, playing } from "../../simulation/sequences/effort.js";
import { mainMoves } from "../../simulation/sequences/main-moves.js";
import { sequence } from "../../simulation/sequences/moves.js";
import { Player, playSequence } from "../../simulation/sequences/player.js";
import { sweepFaults } from "../../simulation/sequences/sweep.js";
import { flavours } from "../../simulation/stores/server.js";

const settings = playing(500);

/** How often 2,500 sequences on one store must come to each outcome. */
const floors = {
  "removals: delete": 150,
  "removals: trash": 150,
  "hand-overs": 150,
  "values that only the trash kept": 100,
  "restores by hand": 10,
  "Restored from the trash": 10,
  imports: 100,
  rollbacks: 10,
  "rotations by hand": 10,
  "NAME has a version that is not published": 40,
  "saved plans applied late": 100,
  "empty plans after an apply": 3000,
  "refused plans": 150,
  "The secret has changed since the plan": 50,
  "The secret was kept": 5,
  "The replacement did not finish": 5,
  "faults: error": 50,
  "faults: outage": 50,
  "faults: interrupt": 50,
};

const sequencesHold = (flavour, options) =>
  fc.asyncProperty(sequence, (moves) => playSequence(flavour, moves, options));

for (const flavour of flavours) {
  test.serial(`${flavour}: no sequence of moves loses or leaks a secret, or leaves a plan behind`, async (t) => {
    const counts = {};
    await fc.assert(sequencesHold(flavour, { counts }), settings);

    checkFloors(t, counts, floors, settings, 2500);
  });

  for (const [title, move] of Object.entries(mainMoves)) {
    test.serial(`${flavour}: ${title} loses nothing and can be finished, whichever request fails`, async (t) => {
      t.true((await sweepFaults(flavour, move, { kind: "password", providerDefault: "trash" })) > 0);
      t.true((await sweepFaults(flavour, move, { kind: "value", providerDefault: "delete" })) > 0);
    });
  }

  for (const [title, [provider, complaint]] of Object.entries(brokenProviders)) {
    test.serial(`${flavour}: the sequences catch ${title}`, async (t) => {
      const property = sequencesHold(flavour, { provider });
      const { errorInstance } = await fc.check(property, { ...playing(2500), seed: defaultSeed, endOnFailure: true });

      t.regex(errorInstance?.message ?? "Nothing was caught.", complaint);
    });
  }

  test.serial(`${flavour}: one resource can stage a version while another of its name is applied`, async (t) => {
    const resource = { kind: "json", name: "/secret/c" };
    const rounds = [{ edits: [{ do: "import", resource: { ...resource, on_destroy: "delete" } }] }];
    const staging = { ...resource, owner: "web", staging: "unpromoted" };

    await t.notThrowsAsync(playSequence(flavour, { seed: 0, parallelism: 10, resource: staging, rounds }));
  });

  test.serial(`${flavour}: a supplied value that stops repairing drift leaves an empty plan`, async (t) => {
    const rounds = [{ edits: [{ do: "edit", on: 0, change: { on_drift: "adopt" } }] }];

    await t.notThrowsAsync(playSequence(flavour, { resource: { kind: "json", name: "/secret/a" }, rounds }));
  });

  test.serial(`${flavour}: a planned update of a value that is deleted meanwhile is refused`, async (t) => {
    const name = "/secret/a";
    const player = new Player(flavour);
    await player.playRound({ edits: [{ do: "add", resource: { kind: "value", name } }] });

    const { errors } = await player.playRound({
      edits: [{ do: "edit", on: 0, change: { on_drift: "repair" } }],
      run: { do: "apply", meanwhile: { do: "delete", name } },
    });

    t.like(errors, [{ summary: "The secret has changed since the plan" }]);
  });
}
