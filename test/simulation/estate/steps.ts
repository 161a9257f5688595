import fc from "fast-check";
import { fault, fields, merged, move, oneOf, sometimes, weighted } from "../sequences/moves.js";
import { api, given, leafKey, map, one, root, two, web } from "./places.js";

// A step is plain data. `state` is one of the two states, and `on` picks a resource, or for a command a place.

const [state, on, key] = [oneOf(0, 0, 1), fc.nat(5), oneOf("a", "b", "c")];
const staging = oneOf("promoted", "promoted", "unpromoted");
const onDestroy = sometimes(3, "on_destroy", oneOf("delete", "delete", "delete", "trash", "retain"));
const of = (kind, names, shape = {}, ...parts) =>
  merged(fields({ kind: oneOf(kind), name: oneOf(...names), ...shape }), onDestroy, ...parts);

const keyOwner = weighted(
  [4, of("password", [map], { key }, sometimes(3, "staging", staging))],
  [1, of("user", [map], { key: oneOf("login") }, sometimes(3, "staging", staging))],
);
const wholeSecret = of("password", [one, two], {}, sometimes(3, "staging", staging));
const placeholder = of("placeholder", [map, map, given], {}, sometimes(3, "on_exists", oneOf("adopt")));
const wholeMap = of("map", [map], {}, sometimes(2, "on_exists", oneOf("overwrite", "adopt")));
const leaf = weighted(
  [3, of("leaf", [web, api], {}, sometimes(6, "staging", oneOf("promoted")))],
  [1, of("leaf", [map], { key: oneOf(leafKey) })],
);

const adding = (resource) => move("add", { state, resource });
const command = (name, ...options) => move("command", { command: oneOf(name), on, options: merged(...options) });

/** Eleven writes push any earlier version out of the ten that Vault keeps by default. */
const often = sometimes(3, "times", oneOf(11));

const common = [
  [5, move("remove", { on })],
  [2, move("destroy", { state })],
  [1, move("replace", { on })],
  [1, move("renewAll", { state })],
  [1, move("apply", { state })],
  [2, command("rollback")],
  [3, command("restore", sometimes(3, "overwrite"))],
  [1, command("purge")],
  [1, move("wipe")],
];

const withMishaps = (...choices) =>
  merged(weighted(...choices), sometimes(6, "fault", fault), sometimes(12, "wipeAt", fc.integer({ min: 1, max: 12 })));

const sharingStep = withMishaps(
  ...common,
  [3, adding(weighted([4, keyOwner], [2, wholeSecret], [1, placeholder], [1, wholeMap]))],
  [4, move("renew", { on })],
  [4, merged(command("rotate", sometimes(2, "force")), often)],
  [1, command("promote")],
  [1, move("rename", { on, key, name: oneOf(one, two) })],
  [1, move("change", { on, change: fields({ staging: fc.option(staging, { freq: 2, nil: undefined }) }) })],
  [2, move("supply", { name: oneOf(map, given) })],
);

const signingStep = withMishaps(
  ...common,
  [3, adding(leaf)],
  [6, move("renew", { on: oneOf(0, 0, 1, 2) })],
  [3, command("rotate")],
  [14, merged(command("rotate-ca"), fields({ times: oneOf(1, 1, 2, 3, 4, 4) }))],
);

const onRemoved = (name, ...options) => command(name, ...options).map(({ on: _, ...step }) => step);
const addAgain = move("addAgain", { state }, sometimes(4, "on_exists", oneOf("adopt")));

/** A comeback removes a resource, and then uses its place again. That is when the trash matters. */
const comeback = fc
  .tuple(
    withMishaps([1, move("remove", { on })]),
    weighted(
      [3, fc.tuple(withMishaps([1, onRemoved("restore")]))],
      [2, fc.tuple(addAgain, merged(onRemoved("rotate", sometimes(2, "force")), sometimes(2, "times", oneOf(11))))],
      [1, fc.tuple(addAgain, onRemoved("restore", fields({ overwrite: oneOf(true) })))],
      [1, fc.tuple(addAgain, move("destroy", { state }))],
    ),
  )
  .map((steps) => steps.flat());

/** A new value is published by hand, or taken back. */
const secondThoughts = fc
  .tuple(on, withMishaps([2, command("rollback")], [1, command("promote")]))
  .map(([index, step]) => [
    { do: "renew", on: index },
    { ...step, on: index },
  ]);

/** Every value of a state changes once, and then one of them changes until Vault would prune. */
const busyNeighbour = fc.tuple(
  move("renewAll", { state }),
  merged(command("rotate", fields({ force: oneOf(true) })), fields({ times: oneOf(11) })),
);

const list = (arbitrary, minLength, maxLength) => fc.array(arbitrary, { minLength, maxLength, size: "max" });

const sequenceOf = (...groups) =>
  merged(
    fields({
      seed: fc.nat(1000),
      parallelism: oneOf(1, 10),
      steps: fc.tuple(...groups).map((steps) => steps.flat(2)),
    }),
    sometimes(5, "on_destroy", oneOf("delete")),
    // An operator has given Vault's mount a limit.
    sometimes(5, "maxVersions", oneOf(10)),
  );

/** Keys, whole secrets and placeholders. The map may have an owner of its own before any key has one. */
export const sharingSequence = sequenceOf(
  adding(weighted([2, placeholder], [1, wholeMap], [3, wholeSecret], [2, keyOwner])),
  list(adding(keyOwner), 1, 2),
  list(weighted([8, sharingStep], [2, comeback], [1, secondThoughts], [1, busyNeighbour]), 1, 5),
);

/** A CA in the first state, with leaves in both. */
export const signingSequence = sequenceOf(
  move("add", { resource: of("ca", [root]) }),
  list(adding(leaf), 1, 2),
  list(weighted([7, signingStep], [1, comeback]), 1, 4),
);
