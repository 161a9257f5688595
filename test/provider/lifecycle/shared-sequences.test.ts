import test from "ava";
import fc from "fast-check";
import "../../simulation/no-waiting.js";
import "../../simulation/quick-hashes.js";
import "../../support/shortcuts.js";
import { Estate, playEstate } from "../../simulation/estate/estate.js";
import { invariants } from "../../simulation/estate/inspector.js";
import { map, one, root, web } from "../../simulation/estate/places.js";
import { sharingSequence, signingSequence } from "../../simulation/estate/steps.js";
import { checkFloors, playing } from "../../simulation/sequences/effort.js";
import { flavours } from "../../simulation/stores/server.js";

const only = process.env.SEQUENCE_INVARIANT;

const themes = {
  "keys, secrets and placeholders in two states": {
    sequence: sharingSequence,
    settings: playing(50),
    floors: {
      "applies in state 0": 75,
      "applies in state 1": 44,
      "removed values of keys brought back": 5,
      "removed values of secrets brought back": 1,
      "previous values of keys brought back": 7,
      "deletes of keys": 4,
      "deletes of secrets": 1,
      "owned keys left alone": 100,
      "pending versions left alone": 7,
      "eleven writes in a row": 4,
      restore: 2,
      faults: 10,
    },
  },
  "a CA with leaves in two states": {
    sequence: signingSequence,
    settings: playing(12),
    floors: { "leaves verified": 24, "rotate-ca: switch": 2, "rotate-ca: retire": 1, faults: 2 },
  },
};

const add = (resource) => ({ do: "add", resource: { on_destroy: "trash", ...resource } });
const password = (more) => add({ kind: "password", name: one, ...more });
const [renew, remove] = ["renew", "remove"].map((what) => ({ do: what, on: 0 }));
const keepingCurrent = (contents, name) => {
  const { data, type } = contents.current(name);
  contents.erase(name);
  contents.put(name, data, type);
};
const eraseAll = (contents, name) => {
  for (const found of contents.names()) if (found.startsWith(name)) contents.erase(found);
};

/** Each control is some steps, and the harm that is done behind the provider's back as the last of them ends. */
const controls = {
  removed: [[password(), remove], (contents) => eraseAll(contents, one)],
  previous: [[password(), renew], (contents) => keepingCurrent(contents, one)],
  deleted: [
    [password({ on_destroy: "delete" }), remove],
    (contents, before) => contents.put(`${one}.credhub-tf-copy`, { copy: before[0].data }),
  ],
  trusted: [
    [add({ kind: "ca", name: root }), add({ kind: "leaf", name: web }), password()],
    (contents) => eraseAll(contents, root),
  ],
  owned: [[password({ name: map, key: "a" }), password()], (contents) => contents.put(map, {})],
  pending: [
    [password({ staging: "unpromoted" }), { ...password({ name: map, key: "a" }), state: 1 }],
    (contents) => eraseAll(contents, one),
  ],
};

for (const flavour of flavours) {
  for (const [theme, { sequence, settings, floors }] of Object.entries(themes)) {
    test.serial(`${flavour}: no sequence on ${theme} breaks an invariant`, async (t) => {
      const counts = {};
      await fc.assert(
        fc.asyncProperty(sequence, (steps) => playEstate(flavour, steps, { counts, only })),
        { ...settings, includeErrorInReport: true },
      );

      if (only) t.truthy(invariants[only]);
      else checkFloors(t, counts, floors, settings);
    });
  }

  for (const [invariant, [steps, harm]] of Object.entries(controls)) {
    test.serial(`${flavour}: the inspector notices when ${invariants[invariant].replace("A", "a")}`, async (t) => {
      const estate = new Estate(flavour, { only: invariant });
      const { contents } = estate.world.server;
      for (const step of steps.slice(0, -1)) await estate.play(step);
      const before = contents.versions();
      const host = estate.hosts[steps.at(-1).state ?? 0];
      const applySaved = host.applySaved.bind(host);
      host.applySaved = (plan) => applySaved(plan).finally(() => harm(contents, before));

      const { message } = await t.throwsAsync(estate.play(steps.at(-1)).then(() => estate.inspector.checkOwed()));

      t.true(message.startsWith(invariants[invariant]), message);
    });
  }
}
